/* Lets python_target.py choose the backend that the runner serves. */
#include "layoutcts.h"

const lcts_backend *chosen_backend;

const lcts_backend *lcts_get_backend(void) { return chosen_backend; }
