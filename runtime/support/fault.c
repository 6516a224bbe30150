/* runtime/support/fault.c: the end of a call, and the report of its fault. */
#include "runtime/support/internal.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

_Thread_local FaultReport weft_thread_fault;

const FaultReport *weft_fault_report(void) { return &weft_thread_fault; }

__attribute__((visibility("default"))) const char *weft_last_fault(void) {
    return weft_thread_fault.text;
}

int weft_fault(const Call *call, int status, int line, int column, const char *format, ...) {
    enum { LONGEST_NAME = 400 };
    FaultReport *report = &weft_thread_fault;
    size_t length = strlen(call->file);
    const char *file = call->file + (length > LONGEST_NAME ? length - LONGEST_NAME : 0);
    size_t room = sizeof report->text;
    int at = line ? snprintf(report->text, room, "%s:%d:%d: error: ", file, line, column)
                  : snprintf(report->text, room, "%s: error: ", file);
    va_list args;
    va_start(args, format);
    vsnprintf(report->text + at, room - (size_t)at, format, args);
    va_end(args);
    report->line = line;
    report->column = column;
    report->message_at = at;
    return status;
}

void weft_abort(void) {
    fflush(stdout);
    fprintf(stderr, "%s\n", weft_thread_fault.text);
    abort();
}

void weft_end_call(Call *call, int status) {
    if (call->heap)
        weft_heap_end(call->heap, status != FAULT_NONE);
    if (call->scratch)
        weft_scratch_end(call->scratch);
}
