"""Examples: as tables, as shards on disk, and as sets that a user names."""
