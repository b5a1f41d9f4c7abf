/* The least that a launch can do and still be seen to have run. */
TRIVET_KERNEL(mark, 1, uint) { *(__global uint *)output = p; }
