/*
 * The arithmetic of the CPU tables: numbers, names, + - * /, brackets and max(A, B). NAN stands for
 * "not measured" and spreads to the result. Zero divided by zero is zero, since a split between two
 * things that never happened gives each nothing.
 */
#pragma once

typedef double name_resolver(void *context, const char *name);

/* Every name is resolved, whatever the values. A malformed formula gives NAN. */
double formula_evaluate(const char *formula, name_resolver *resolve, void *context);
