"""Two backends timed side by side."""
