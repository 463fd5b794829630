#include "report/tui/scout.h"

#include "common/base/file.h"

#include <poll.h>
#include <signal.h>
#include <sys/eventfd.h>

static void *print(void *argument)
{
    struct scout *scout = argument;
    scout->sheet = printer_print(&scout->printer, &scout->place, scout->width);
    printer_forget_query(&scout->printer);
    eventfd_write(scout->done_fd, 1);
    return NULL;
}

/* Signals stay with the thread that waits for keys, but for those of a fault. */
bool scout_start(struct scout *scout, const struct printer *model, struct place place, size_t width)
{
    *scout = (struct scout){.done_fd = eventfd(0, EFD_CLOEXEC),
                            .printer = {model->tool, model->profile, model->input_words,
                                        model->default_time, model->is_growing},
                            .place = place,
                            .width = width};
    sigset_t blocked, earlier;
    sigfillset(&blocked);
    sigdelset(&blocked, SIGBUS);
    sigdelset(&blocked, SIGSEGV);
    pthread_sigmask(SIG_SETMASK, &blocked, &earlier);
    scout->is_busy = scout->done_fd >= 0 && pthread_create(&scout->thread, NULL, print, scout) == 0;
    pthread_sigmask(SIG_SETMASK, &earlier, NULL);
    if (!scout->is_busy) {
        close_variable(&scout->done_fd);
        place_deinit(&scout->place);
    }
    return scout->is_busy;
}

int scout_fd(const struct scout *scout)
{
    return scout->is_busy ? scout->done_fd : -1;
}

bool scout_is_done(const struct scout *scout)
{
    return poll(&(struct pollfd){scout_fd(scout), POLLIN}, 1, 0) > 0;
}

struct sheet *scout_finish(struct scout *scout)
{
    if (!scout->is_busy)
        return NULL;
    pthread_join(scout->thread, NULL);
    scout->is_busy = false;
    close_variable(&scout->done_fd);
    place_deinit(&scout->place);
    return TAKE(scout->sheet);
}
