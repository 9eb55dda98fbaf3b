/* Marks what the shared library exports. Everything else in it is hidden. */
#ifndef HETERO_EXPORT_H
#define HETERO_EXPORT_H

#if defined(__GNUC__)
#define HETERO_API __attribute__((visibility("default")))
#else
#define HETERO_API
#endif

#endif
