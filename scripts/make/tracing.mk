# libtracefs's header includes libtraceevent's by its bare name, and distributions disagree on where
# it lies itself. Both are the same for every architecture.
PROJECT_CPPFLAGS += $(addprefix -idirafter /usr/include/,traceevent tracefs libtracefs)
