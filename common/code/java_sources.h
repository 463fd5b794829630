/*
 * A class knows only its package and its file's name, like "org/shop/Cart.java". Where that tree
 * starts in a project, as under core/src/main/java, has to be searched for.
 */
#pragma once

#include "common/base/arena.h"
#include "common/base/bytes.h"
#include "common/base/vector.h"

/* Whether a recorded path is of that kind: relative, and in a language of the JVM. */
bool source_is_named_by_package(const char *path);
/* Whether a text declares the package that the path's directories spell. */
bool source_declares_package(struct bytes text, const char *path);
/* Appends the files of the path's name that are anywhere under the directory. Links are not
 * followed. */
void source_find_namesakes(const char *directory, const char *path, struct arena *arena,
                           string_vector *found);
