"""Tasks and adapters. This imports nothing, because each runtime has only its own simulator."""
