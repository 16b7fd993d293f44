"""Recording episodes, reading them again, and exporting them for other libraries."""
