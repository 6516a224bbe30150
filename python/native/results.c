/* python/native/results.c: results and errors as Python objects, built by weft._convert. */
#include "python/native/native.h"

#include <string.h>

static PyObject *helpers;

bool import_helpers(void) { return (helpers = PyImport_ImportModule("weft._convert")); }

PyObject *call_helper(const char *name, const char *format, ...) {
    va_list list;
    va_start(list, format);
    PyObject *arguments = Py_VaBuildValue(format, list);
    va_end(list);
    PyObject *helper = arguments ? PyObject_GetAttrString(helpers, name) : NULL;
    PyObject *result = helper ? PyObject_CallObject(helper, arguments) : NULL;
    Py_XDECREF(helper);
    Py_XDECREF(arguments);
    return result;
}

/* Takes its arguments. */
static PyObject *raise(weft_status status, PyObject *text, PyObject *diagnostics) {
    PyObject *exception = call_helper("make_error", "(iNN)", status, text, diagnostics);
    if (exception)
        PyErr_SetObject((PyObject *)Py_TYPE(exception), exception);
    Py_XDECREF(exception);
    return NULL;
}

PyObject *decode(const char *text) {
    return PyUnicode_DecodeUTF8(text, (Py_ssize_t)strlen(text), "replace");
}

PyObject *raise_error(weft_status status, weft_error *error) {
    int count = 0;
    while (weft_error_diagnostic(error, count))
        count++;
    PyObject *diagnostics = PyTuple_New(count);
    for (int i = 0; diagnostics && i < count; i++) {
        const weft_diagnostic *d = weft_error_diagnostic(error, i);
        PyObject *item = Py_BuildValue("(siiN)", d->is_note ? "note" : "error", d->line, d->column,
                                       decode(d->message));
        if (!item || PyTuple_SetItem(diagnostics, i, item) != 0)
            Py_CLEAR(diagnostics);
    }
    PyObject *text = decode(weft_error_text(error));
    weft_error_free(error);
    return raise(status, text, diagnostics);
}

PyObject *raise_bad_argument(const char *format, ...) {
    va_list list;
    va_start(list, format);
    PyObject *text = PyUnicode_FromFormatV(format, list);
    va_end(list);
    return raise(WEFT_BAD_ARGUMENT, text, PyTuple_New(0));
}

static void free_owner(PyObject *capsule) {
    weft_value_free(&(weft_value){.owner = PyCapsule_GetPointer(capsule, "weft.result")});
}

static PyObject *integers(int count, const int64_t *numbers) {
    PyObject *tuple = PyTuple_New(count);
    for (int i = 0; tuple && i < count; i++) {
        PyObject *number = PyLong_FromLongLong(numbers[i]);
        if (!number || PyTuple_SetItem(tuple, i, number) != 0)
            Py_CLEAR(tuple);
    }
    return tuple;
}

static PyObject *buffer_to_python(weft_value *value, PyObject *loans) {
    if (value->flags & WEFT_ON_DEVICE) {
        weft_value_free(value);
        return raise_bad_argument("a result is a view of a CUDA tensor, which NumPy cannot hold");
    }
    PyObject *owner = PyCapsule_New(value->owner, "weft.result", free_owner);
    if (!owner) {
        weft_value_free(value);
        return NULL;
    }
    PyObject *shape = integers(value->rank, value->shape);
    PyObject *strides = integers(value->strides ? value->rank : 0, value->strides);
    return call_helper("to_array", "(NsNNi(NO))", PyLong_FromVoidPtr(value->data),
                       weft_type_name(value->type), shape, strides, value->flags & WEFT_READ_ONLY,
                       owner, value->flags & WEFT_BORROWED ? loans : Py_None);
}

PyObject *result_to_python(weft_value *value, PyObject *loans) {
    if (value->rank != WEFT_SCALAR)
        return buffer_to_python(value, loans);
    if (value->type == WEFT_BOOL)
        return PyBool_FromLong(value->integer);
    if (value->type == WEFT_U64)
        return PyLong_FromUnsignedLongLong((uint64_t)value->integer);
    if (value->type < WEFT_F16)
        return PyLong_FromLongLong(value->integer);
    return value->type < WEFT_COMPLEX_F32 ? PyFloat_FromDouble(value->real)
                                          : PyComplex_FromDoubles(value->real, value->imaginary);
}
