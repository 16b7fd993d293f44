"""Isaac Lab and mjlab, which share one manager-based API."""
