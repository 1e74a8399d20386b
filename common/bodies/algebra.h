/* The bodies of common/algebra.h. */
