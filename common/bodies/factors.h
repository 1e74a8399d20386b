/* The bodies of common/factors.h. */
