"""Find the views, labels and IDs among the named arrays of a MATLAB, npz, HDF5 or Zarr file."""
