"""Opens fields and other labelled data: netCDF, Zarr, GRIB and CPT."""
