"""A person's seat at the table, for `arena play`."""
