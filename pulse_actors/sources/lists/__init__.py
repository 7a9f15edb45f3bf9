"""What the feed and command sources share: reading a list of items, and telling how it has changed."""
