"""Worker processes, guarded buffers and the judge."""
