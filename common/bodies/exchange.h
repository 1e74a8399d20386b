/* The bodies of common/exchange.h. */
