/* Asks krecord for a channel's memory file, which /proc has refused. See ../handover.h. */
#pragma once

/*
 * `name` is "ID:/proc/PID/fd/N". Returns a descriptor, or a negative number. It does not ask under
 * a seccomp filter that krecord is not under too, as that might kill us for a socket.
 */
long request_channel(const char *name);
