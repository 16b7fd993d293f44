"""Watching episodes, in a window or as a video, with each reward term plotted beside them."""
