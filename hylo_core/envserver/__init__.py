"""`hylo.envserver/v0.1`: the wire format, and the server. `hylo_core.remote` is the client."""
