/* python/native/native.h: weft._native, the part of the package that must be in C to be quick. */
#ifndef WEFT_PYTHON_NATIVE_H
#define WEFT_PYTHON_NATIVE_H

#define Py_LIMITED_API 0x030B0000 /* one wheel serves Python 3.11 and later */
#include <Python.h>

#include "weft.h"

#include <stdbool.h>

/* The library never touches a Python object, so every call into it runs without the GIL. */
#define WITHOUT_GIL(statement)                                                                     \
    do {                                                                                           \
        PyThreadState *thread = enter_library();                                                   \
        statement;                                                                                 \
        leave_library(thread);                                                                     \
    } while (0)
PyThreadState *enter_library(void);
void leave_library(PyThreadState *thread);
/* Once, on import. */
void await_calls_at_exit(void);

/* Keeps an argument's memory, shape and strides alive for the length of a call. */
typedef struct {
    Py_buffer view; /* held if its `obj` is set */
    PyObject *capsule;
    int64_t strides[WEFT_MAX_RANK];
} Loan;

/* Describes a number, a buffer or a DLPack tensor, with no copy. Whether or not it succeeds,
 * give_back() must follow. */
bool borrow(PyObject *object, weft_value *value, Loan *loan);
void give_back(Loan *loan);
/* An object that holds the same memory for as long as it lives. */
PyObject *renew(const Loan *loan);

/* UTF-8, with stray bytes replaced. */
PyObject *decode(const char *text);

/* These set an exception of the package, and return NULL. The first frees `error`. */
PyObject *raise_error(weft_status status, weft_error *error);
PyObject *raise_bad_argument(const char *format, ...);

/* Takes the value. `loans` stays alive as long as a buffer that is a view of an argument. */
PyObject *result_to_python(weft_value *value, PyObject *loans);
/* Once, before call_helper(). */
bool import_helpers(void);
/* Calls the Python function of that name in weft._convert. */
PyObject *call_helper(const char *name, const char *format, ...);

#endif
