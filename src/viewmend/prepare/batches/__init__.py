"""Remove batch effects from the views, column by column, in a way that can be undone.

1. Units that differ plainly, and columns that a batch lacks, are settled first.
2. The batches are laid on each other in the views' principal components, the most varied first, by mutual
   nearest neighbours. One that varies unlike the others, and lies further off than a batch effect explains,
   is taken to hold other types and is not shifted.
3. k-means with a shift for each batch cuts the samples into groups.
4. Each column is compared across batches within groups.

Rows are corrected as they are read, also on Dask. Fill values and stuck readings pass unchanged. Corrected
peaks are treated as sparse counts. A mixed table's categories, dates, ratings and yes-or-no columns are not
corrected, and nor are links.
"""
