"""The specification: its contracts, its interfaces and its errors."""
