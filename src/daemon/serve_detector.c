#include "daemon/serve_detector.h"

#include "base/log.h"
#include "daemon/own_node.h"
#include "view/metrics.h"

struct detector {
    const struct detector_options *options;
    struct writer *writer;
    struct own_node node;
    json_t *labels; /* As last found, or NULL. */
    int64_t next_look_ms;
    bool is_published, has_stopped;
};

static void look(struct detector *detector)
{
    struct err err;
    json_t *labels = hardware_labels(detector->options->sources, &err);
    if (!labels) {
        log_warn("the node's labels stay as they are: %s", err.text);
        return;
    }
    json_decref(detector->labels);
    detector->labels = labels;
}

static int64_t tick(void *context)
{
    struct detector *detector = context;
    int64_t now_ms = platform_now_ms(detector->writer->platform);
    if (now_ms >= detector->next_look_ms) {
        look(detector);
        detector->next_look_ms = now_ms + detector->options->interval_ms;
    }
    if (detector->labels && own_node_may_write(&detector->node))
        detector->is_published |= own_node_publish(
            &detector->node, (struct publication){.labels = json_copy(detector->labels)});
    return min64(detector->next_look_ms, own_node_tick(&detector->node));
}

static bool is_ready(void *context)
{
    return ((struct detector *)context)->is_published;
}

static void write_metrics(void *context, struct buf *out)
{
    const struct detector *detector = context;
    metrics_of_role(&(struct metrics){.out = out}, true, detector->writer->written);
}

static void stop(void *context)
{
    ((struct detector *)context)->has_stopped = true;
}

static bool has_stopped(void *context)
{
    return ((struct detector *)context)->has_stopped;
}

static bool serve(struct process *process, const struct detector_options *options, struct err *err)
{
    struct detector detector = {options, .writer = &process->chores};
    const struct role role = {
        {is_ready, write_metrics, .context = &detector}, tick, stop, .has_stopped = has_stopped};
    own_node_init(&detector.node, detector.writer, options->node_name,
                  process->options->watch_timeout_s);
    bool ok = process_run(process, &role, "labelling the node", err);
    writer_abandon(detector.writer);
    own_node_free(&detector.node);
    json_decref(detector.labels);
    return ok;
}

bool serve_detector(const struct process_options *process_options,
                    const struct detector_options *options, struct err *err)
{
    struct process process;
    bool ok = process_init(&process, process_options, err) && serve(&process, options, err);
    process_free(&process);
    return ok;
}
