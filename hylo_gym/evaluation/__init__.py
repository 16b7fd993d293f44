"""`evaluate`: a rollout that saves its report as it goes, and can film its failures."""
