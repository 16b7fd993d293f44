"""RelayRL's interface, in which each env has a UUID. `hylo_gym.keyed` is its public name."""
