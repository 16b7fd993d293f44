"""How values are written down: binary frames, snapshots, files and rotations."""
