/* python/native/module.c: the types Module and Function. python/weft/_native.pyi describes them. */
#include "python/native/native.h"

#include <stdio.h>
#include <stdlib.h>

typedef struct {
    PyObject base;
    weft_module *module;
    PyObject *keep_alive; /* the host functions */
} Module;

typedef struct {
    PyObject base;
    Module *module;
    weft_function *function;
} Function;

static PyTypeObject *module_type;

static void free_object(PyObject *self) {
    PyTypeObject *type = Py_TYPE(self);
    ((freefunc)PyType_GetSlot(type, Py_tp_free))(self);
    Py_DECREF(type);
}

/* Each of `entries` is (kind, name, text, address). */
static bool fill_options(weft_options *options, PyObject *entries) {
    for (Py_ssize_t i = 0; i < PyList_Size(entries); i++) {
        const char *kind, *name, *text;
        unsigned long long address;
        if (!PyArg_ParseTuple(PyList_GetItem(entries, i), "syyK", &kind, &name, &text, &address))
            return false;
        weft_error *error = NULL;
        weft_status status =
            *kind == 's'   ? weft_options_set(options, name, text, &error)
            : *kind == 'd' ? weft_options_define(options, name, text, &error)
                           : weft_options_register(options, name, (weft_address)address, &error);
        if (status)
            return raise_error(status, error);
    }
    return true;
}

static PyObject *module_new(PyTypeObject *type, PyObject *args, PyObject *keywords) {
    (void)keywords;
    const char *name;
    PyObject *bytes, *entries, *keep_alive;
    if (!PyArg_ParseTuple(args, "ySO!O", &name, &bytes, &PyList_Type, &entries, &keep_alive))
        return NULL;
    const char *text = PyBytes_AsString(bytes);
    size_t size = (size_t)PyBytes_Size(bytes);
    weft_options *options = weft_options_create();
    Module *self = fill_options(options, entries) ? (Module *)PyType_GenericAlloc(type, 0) : NULL;
    weft_error *error = NULL;
    weft_status status = WEFT_OK;
    if (self) {
        self->keep_alive = Py_NewRef(keep_alive);
        WITHOUT_GIL(status = weft_load(name, text, size, options, &self->module, &error));
    }
    weft_options_free(options);
    if (!status)
        return (PyObject *)self;
    Py_DECREF((PyObject *)self);
    return raise_error(status, error);
}

static void module_free(PyObject *self) {
    weft_module_free(((Module *)self)->module);
    Py_XDECREF(((Module *)self)->keep_alive);
    free_object(self);
}

static PyObject *module_name(PyObject *self, PyObject *index) {
    long position = PyLong_AsLong(index);
    if (PyErr_Occurred())
        return NULL;
    return Py_BuildValue("y", weft_function_name(((Module *)self)->module, (int)position));
}

static PyObject *module_statistics(PyObject *self, PyObject *unused) {
    (void)unused;
    weft_statistics s;
    WITHOUT_GIL(s = weft_module_statistics(((Module *)self)->module));
    return Py_BuildValue("(LLL)", (long long)s.compiled, (long long)s.loaded_from_disk,
                         (long long)s.evicted);
}

static PyObject *emit(Module *module, const weft_output *output) {
    char *bytes;
    size_t size;
    weft_error *error = NULL;
    weft_status status;
    WITHOUT_GIL(status = weft_emit(module->module, output, &bytes, &size, &error));
    if (status)
        return raise_error(status, error);
    PyObject *result = PyBytes_FromStringAndSize(bytes, (Py_ssize_t)size);
    free(bytes);
    return result;
}

static PyObject *module_emit(PyObject *self, PyObject *args) {
    weft_output output = {0};
    return PyArg_ParseTuple(args, "s", &output.format) ? emit((Module *)self, &output) : NULL;
}

static int function_init(PyObject *object, PyObject *args, PyObject *keywords) {
    (void)keywords;
    Function *self = (Function *)object;
    Module *module;
    const char *name = NULL;
    if (self->module)
        return PyErr_SetString(PyExc_TypeError, "a function cannot be initialised again"), -1;
    if (!PyArg_ParseTuple(args, "O!|y", module_type, &module, &name))
        return -1;
    weft_error *error = NULL;
    weft_status status;
    WITHOUT_GIL(status = weft_find(module->module, name, &self->function, &error));
    if (status)
        return raise_error(status, error), -1;
    self->module = (Module *)Py_NewRef((PyObject *)module);
    return 0;
}

static void function_free(PyObject *self) {
    Py_XDECREF((PyObject *)((Function *)self)->module);
    free_object(self);
}

static const weft_signature *signature_of(const Function *self) {
    if (self->module)
        return weft_function_signature(self->function);
    PyErr_SetString(PyExc_TypeError, "the function is not initialised");
    return NULL;
}

static PyObject *parameters_to_python(const weft_parameter *parameters, int count) {
    PyObject *tuple = PyTuple_New(count);
    for (int i = 0; tuple && i < count; i++) {
        const weft_parameter *p = &parameters[i];
        PyObject *item = Py_BuildValue(
            "(sNNNN)", p->name, decode(p->spelling), PyBool_FromLong(p->flags & WEFT_READ),
            PyBool_FromLong(p->flags & WEFT_WRITTEN), PyBool_FromLong(p->flags & WEFT_BOUND));
        if (!item || PyTuple_SetItem(tuple, i, item) != 0)
            Py_CLEAR(tuple);
    }
    return tuple;
}

static PyObject *function_describe(PyObject *self, PyObject *unused) {
    (void)unused;
    const weft_signature *s = signature_of((Function *)self);
    return s ? Py_BuildValue("(yNN)", s->name,
                             parameters_to_python(s->arguments, s->argument_count),
                             parameters_to_python(s->results, s->result_count))
             : NULL;
}

/* One call's arguments, and then room for its results. */
typedef struct {
    weft_value *values;
    Loan *loans;
    int count;
} Borrowed;

/* A NumPy scalar, or an array with no axes, also serves as a number. */
static bool borrow_all(const Function *self, PyObject *args, Borrowed *all) {
    *all = (Borrowed){0};
    const weft_signature *s = signature_of(self);
    if (!s)
        return false;
    int count = (int)PyTuple_Size(args);
    all->values = PyMem_New(weft_value, count + s->result_count);
    all->loans = PyMem_New(Loan, count);
    if (!all->values || !all->loans)
        return PyErr_NoMemory();
    for (int i = 0, at = 0; i < count; i++, at++) {
        while (count < s->argument_count && at < s->argument_count &&
               s->arguments[at].flags & WEFT_BOUND)
            at++;
        weft_value *value = &all->values[all->count++];
        if (!borrow(PyTuple_GetItem(args, i), value, &all->loans[i]))
            return false;
        if (value->rank == 0 && !(value->flags & WEFT_ON_DEVICE) && at < s->argument_count &&
            s->arguments[at].rank == WEFT_SCALAR)
            *value = weft_element(value, 0);
    }
    return true;
}

static void give_all_back(Borrowed *all) {
    for (int i = 0; i < all->count; i++)
        give_back(&all->loans[i]);
    PyMem_Free(all->values);
    PyMem_Free(all->loans);
}

/* What keeps the arguments' memory where it is, if a result is a view of it: an mmap cannot then be
 * closed, nor a bytearray resized. */
static PyObject *renew_loans(const Borrowed *all, const weft_value *results, int count) {
    bool is_needed = false;
    for (int i = 0; i < count; i++)
        is_needed |= results[i].flags & WEFT_BORROWED;
    PyObject *loans = PyTuple_New(is_needed ? all->count : 0);
    for (int i = 0; loans && is_needed && i < all->count; i++) {
        PyObject *loan = renew(&all->loans[i]);
        if (!loan || PyTuple_SetItem(loans, i, loan) != 0)
            Py_CLEAR(loans);
    }
    return loans;
}

static PyObject *results_to_python(weft_value *results, int count, PyObject *loans) {
    if (loans && count <= 1)
        return count ? result_to_python(results, loans) : Py_NewRef(Py_None);
    PyObject *tuple = loans ? PyTuple_New(count) : NULL;
    for (int i = 0; i < count; i++) {
        PyObject *item = tuple ? result_to_python(&results[i], loans) : NULL;
        if (!tuple)
            weft_value_free(&results[i]);
        else if (!item || PyTuple_SetItem(tuple, i, item) != 0)
            Py_CLEAR(tuple);
    }
    return tuple;
}

static PyObject *call(const Function *self, const Borrowed *all) {
    weft_value *results = all->values + all->count;
    weft_error *error = NULL;
    weft_status status;
    WITHOUT_GIL(status = weft_call(self->function, all->values, all->count, results, &error);
                fflush(stdout));
    if (status)
        return raise_error(status, error);
    int count = signature_of(self)->result_count;
    PyObject *loans = renew_loans(all, results, count);
    PyObject *result = results_to_python(results, count, loans);
    Py_XDECREF(loans);
    return result;
}

static PyObject *function_call(PyObject *self, PyObject *args, PyObject *keywords) {
    if (keywords && PyDict_Size(keywords))
        return raise_bad_argument("a kernel takes its arguments by position");
    Borrowed all;
    PyObject *result =
        borrow_all((Function *)self, args, &all) ? call((Function *)self, &all) : NULL;
    give_all_back(&all);
    return result;
}

static PyObject *function_emit(PyObject *object, PyObject *args) {
    Function *self = (Function *)object;
    const char *format;
    PyObject *arguments, *result = NULL;
    if (!PyArg_ParseTuple(args, "sO!", &format, &PyTuple_Type, &arguments))
        return NULL;
    Borrowed all;
    if (borrow_all(self, arguments, &all))
        result = emit(self->module, &(weft_output){format, self->function, all.values, all.count});
    give_all_back(&all);
    return result;
}

static PyMethodDef module_methods[] = {{"name", module_name, METH_O, NULL},
                                       {"statistics", module_statistics, METH_NOARGS, NULL},
                                       {"emit", module_emit, METH_VARARGS, NULL},
                                       {0}};
static PyType_Slot module_slots[] = {
    {Py_tp_new, module_new}, {Py_tp_dealloc, module_free}, {Py_tp_methods, module_methods}, {0}};
static PyType_Spec module_spec = {"weft._native.Module", sizeof(Module), 0, Py_TPFLAGS_DEFAULT,
                                  module_slots};

static PyMethodDef function_methods[] = {{"_describe", function_describe, METH_NOARGS, NULL},
                                         {"_emit", function_emit, METH_VARARGS, NULL},
                                         {0}};
static PyType_Slot function_slots[] = {{Py_tp_init, function_init},
                                       {Py_tp_dealloc, function_free},
                                       {Py_tp_call, function_call},
                                       {Py_tp_methods, function_methods},
                                       {0}};
static PyType_Spec function_spec = {"weft._native.Function", sizeof(Function), 0,
                                    Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE, function_slots};

PyMODINIT_FUNC PyInit__native(void);
PyMODINIT_FUNC PyInit__native(void) {
    static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "weft._native", .m_size = -1};
    await_calls_at_exit();
    PyObject *native = import_helpers() ? PyModule_Create(&definition) : NULL;
    module_type = native ? (PyTypeObject *)PyType_FromSpec(&module_spec) : NULL;
    PyObject *function_type = module_type ? PyType_FromSpec(&function_spec) : NULL;
    if (!function_type || PyModule_AddType(native, module_type) != 0 ||
        PyModule_AddType(native, (PyTypeObject *)function_type) != 0 ||
        PyModule_AddStringConstant(native, "version", weft_version()) != 0)
        Py_CLEAR(native);
    Py_XDECREF(function_type);
    return native;
}
