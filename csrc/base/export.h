/* Marks what leaves a shared library: Lua entry points, and the functions that add-ons call. */
#ifndef SCHED_BASE_EXPORT_H
#define SCHED_BASE_EXPORT_H

#define SCHED_EXPORT __attribute__((visibility("default")))

#endif
