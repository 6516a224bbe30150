/* python/native/arguments.c: Python objects as weft values. */
#include "python/native/native.h"

#include <string.h>

/* DLPack's ABI, version 1. */
enum { DL_CPU = 1, DL_CUDA = 2, DL_CUDA_HOST = 3, DL_CUDA_MANAGED = 13 };
enum { DL_INT, DL_UINT, DL_FLOAT, DL_BFLOAT = 4, DL_COMPLEX, DL_BOOL };
enum { DL_READ_ONLY = 1, DL_IS_COPY = 2 };

typedef struct {
    char *data;
    int32_t device_type, device_id, ndim;
    uint8_t code, bits;
    uint16_t lanes;
    int64_t *shape, *strides;
    uint64_t byte_offset;
} DLTensor;

typedef struct {
    uint32_t major, minor;
    void *manager, (*deleter)(void *);
    uint64_t flags;
    DLTensor tensor;
} DLVersionedTensor;

/* The type from `first` to `last` that has this size. */
static weft_type sized(weft_type first, weft_type last, size_t size) {
    for (weft_type type = last; type >= first; type--)
        if (weft_type_size(type) == size)
            return type == WEFT_BF16 && first == WEFT_F16 ? WEFT_F16 : type;
    return WEFT_UNSUPPORTED;
}

static weft_type type_of_code(int code, size_t size) {
    switch (code) {
    case DL_INT:
        return sized(WEFT_I8, WEFT_I64, size);
    case DL_UINT:
        return sized(WEFT_U8, WEFT_U64, size);
    case DL_FLOAT:
        return sized(WEFT_F16, WEFT_F64, size);
    case DL_BFLOAT:
        return sized(WEFT_BF16, WEFT_BF16, size);
    case DL_COMPLEX:
        return sized(WEFT_COMPLEX_F32, WEFT_COMPLEX_F64, size);
    case DL_BOOL:
        return sized(WEFT_BOOL, WEFT_BOOL, size);
    default:
        return WEFT_UNSUPPORTED;
    }
}

/* The `struct` module's formats, in this machine's byte order. */
static weft_type type_of_format(const char *format, size_t size) {
    static const char *const letters[] = {
        [DL_INT] = "bhilqn", [DL_UINT] = "BHILQN", [DL_FLOAT] = "efd", [DL_BOOL] = "?"};
    format += *format == '@' || *format == '=' || *format == '<';
    if (!strcmp(format, "Zf") || !strcmp(format, "Zd"))
        return type_of_code(DL_COMPLEX, size);
    for (int code = 0; code <= DL_BOOL && *format && !format[1]; code++)
        if (letters[code] && strchr(letters[code], *format))
            return type_of_code(code, size);
    return WEFT_UNSUPPORTED;
}

static bool borrow_buffer(PyObject *object, weft_value *value, Loan *loan) {
    Py_buffer *view = &loan->view;
    if (PyObject_GetBuffer(object, view, PyBUF_RECORDS_RO) != 0)
        return false;
    const char *format = view->format ? view->format : "B";
    *value = weft_buffer(view->buf, type_of_format(format, (size_t)view->itemsize), view->ndim,
                         view->shape);
    value->flags = view->readonly ? WEFT_READ_ONLY : 0;
    if (!value->type)
        return raise_bad_argument("an array's elements have the format '%s', which is not a number "
                                  "in this machine's byte order",
                                  format);
    if (view->ndim > WEFT_MAX_RANK)
        return raise_bad_argument("an array has more than %d axes", WEFT_MAX_RANK);
    for (int axis = 0; view->strides && axis < view->ndim; axis++) {
        if (view->strides[axis] % view->itemsize && view->shape[axis] > 1)
            return raise_bad_argument("an array's strides are not whole elements");
        loan->strides[axis] = view->strides[axis] / view->itemsize;
        value->strides = loan->strides;
    }
    return true;
}

/* The capsule is left unconsumed, so that releasing it runs the producer's deleter. */
static bool borrow_tensor(PyObject *object, weft_value *value, Loan *loan) {
    loan->capsule = call_helper("to_dlpack", "(O)", object);
    if (!loan->capsule)
        return false;
    const DLVersionedTensor *versioned = NULL;
    if (PyCapsule_IsValid(loan->capsule, "dltensor_versioned"))
        versioned = PyCapsule_GetPointer(loan->capsule, "dltensor_versioned");
    if (versioned && versioned->major != 1)
        return raise_bad_argument("a tensor has DLPack version %u, not 1", versioned->major);
    const DLTensor *t =
        versioned ? &versioned->tensor : PyCapsule_GetPointer(loan->capsule, "dltensor");
    if (!t)
        return false;

    bool is_on_gpu = t->device_type == DL_CUDA || t->device_type == DL_CUDA_MANAGED;
    if (is_on_gpu ? t->device_id != 0 : t->device_type != DL_CPU && t->device_type != DL_CUDA_HOST)
        return raise_bad_argument("a tensor is neither on the CPU nor on the first CUDA device");
    weft_type type = t->lanes == 1 && t->bits % 8 == 0 ? type_of_code(t->code, t->bits / 8) : 0;
    if (!type)
        return raise_bad_argument("a tensor's elements are of a type that weft does not have");
    *value = weft_buffer(t->data ? t->data + t->byte_offset : NULL, type, t->ndim, t->shape);
    value->strides = t->strides;
    value->flags =
        (is_on_gpu ? WEFT_ON_CUDA : 0) |
        (versioned && versioned->flags & (DL_READ_ONLY | DL_IS_COPY) ? WEFT_READ_ONLY : 0);
    return true;
}

/* The buffer protocol has no format for the bfloat16 of ml_dtypes. */
static bool borrow_other(PyObject *object, weft_value *value, Loan *loan) {
    PyObject *bits = call_helper("bfloat16_bits", "(O)", object);
    if (!bits)
        return false;
    bool is_bf16 = bits != Py_None;
    bool ok = is_bf16 ? borrow_buffer(bits, value, loan) : borrow_tensor(object, value, loan);
    value->type = is_bf16 ? WEFT_BF16 : value->type;
    Py_DECREF(bits);
    return ok;
}

static bool borrow_integer(PyObject *object, weft_value *value) {
    int overflow;
    *value = weft_int(PyLong_AsLongLongAndOverflow(object, &overflow));
    if (overflow > 0) {
        value->type = WEFT_U64;
        value->integer = (int64_t)PyLong_AsUnsignedLongLong(object);
    }
    if (overflow < 0 || PyErr_Occurred()) { /* it may still suit a float */
        PyErr_Clear();
        *value = weft_float(PyLong_AsDouble(object));
    }
    return !PyErr_Occurred();
}

bool borrow(PyObject *object, weft_value *value, Loan *loan) {
    loan->view.obj = loan->capsule = NULL;
    *value = weft_float(0);
    if (PyLong_Check(object))
        return borrow_integer(object, value);
    if (PyObject_CheckBuffer(object)) {
        bool ok = borrow_buffer(object, value, loan);
        if (ok || loan->view.obj)
            return ok;
        PyErr_Clear();
    } else if (PyFloat_Check(object) || PyComplex_Check(object)) {
        value->type = PyFloat_Check(object) ? WEFT_F64 : WEFT_COMPLEX_F64;
        value->real = PyComplex_RealAsDouble(object);
        value->imaginary = PyComplex_Check(object) ? PyComplex_ImagAsDouble(object) : 0;
        return true;
    }
    return borrow_other(object, value, loan);
}

PyObject *renew(const Loan *loan) {
    return loan->view.obj ? PyMemoryView_FromObject(loan->view.obj)
                          : Py_NewRef(loan->capsule ? loan->capsule : Py_None);
}

void give_back(Loan *loan) {
    if (loan->view.obj)
        PyBuffer_Release(&loan->view);
    Py_XDECREF(loan->capsule);
}
