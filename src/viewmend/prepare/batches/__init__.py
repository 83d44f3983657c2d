"""Remove batch effects from the views, column by column, in a way that can be undone."""
