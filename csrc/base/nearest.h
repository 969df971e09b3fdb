/* Finds what a misspelt name was meant to be. A pure function; any thread. */
#ifndef SCHED_BASE_NEAREST_H
#define SCHED_BASE_NEAREST_H

/* The entry of `known`, which ends with NULL, that is nearest to `name`; NULL if none is near. */
const char *nearest_name(const char *name, const char *const *known);

#endif
