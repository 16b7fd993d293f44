"""vla-eval in served mode: it drives its benchmark, and we answer as its model server."""
