/* The smallest kernel whose effect can be checked. */
TRIVET_KERNEL(mark, 1, uint) { *(__global uint *)output = p; }
