/* A module that calls back into Python; with -DEMBED, a program that has an interpreter in it. */
#include <Python.h>
#include <time.h>

#define KEPT __attribute__((noinline))
#define NO_TAIL_CALL() __asm__ volatile("")

#ifdef EMBED
static KEPT int run_script(int count, char **arguments)
{
    const int status = Py_BytesMain(count, arguments);
    NO_TAIL_CALL();
    return status;
}

int main(int count, char **arguments)
{
    const int status = run_script(count, arguments);
    NO_TAIL_CALL();
    return status;
}
#else
static KEPT PyObject *c_between(PyObject *module, PyObject *function)
{
    PyObject *result = PyObject_CallObject(function, NULL);
    NO_TAIL_CALL();
    return result;
}

static KEPT PyObject *c_leaf(PyObject *module, PyObject *seconds)
{
    const clock_t end = clock() + (clock_t)(PyFloat_AsDouble(seconds) * CLOCKS_PER_SEC);
    PyThreadState *state = PyEval_SaveThread();
    while (clock() < end)
        for (volatile int i = 0; i < 100000; i++)
            continue;
    PyEval_RestoreThread(state);
    Py_RETURN_NONE;
}

static PyMethodDef methods[] = {{"call_back", c_between, METH_O}, {"spin", c_leaf, METH_O}, {0}};
static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "extension", NULL, -1, methods};

PyMODINIT_FUNC PyInit_extension(void)
{
    return PyModule_Create(&definition);
}
#endif
