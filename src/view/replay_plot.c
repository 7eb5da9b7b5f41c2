/*
 * Allocation against demand, as SVG. Policies differ by a few points near the top, so a second
 * panel enlarges that part. No text of the trace's gets into the picture.
 */
#include <math.h>

#include "base/check.h"
#include "model/card.h"
#include "view/replay_report.h"

#define PANEL_WIDTH 400
#define PANEL_HEIGHT 320
#define MARGIN 64
#define LABEL_GAP 18
#define LEGEND_ITEM_WIDTH 120
#define LEGEND_STROKE 28
#define TICKS_MAX 8
#define ENLARGED_PART 0.9 /* The second panel begins at this part of the lowest peak. */

/* Told apart without colour too. */
static const char *const strokes[] = {
    "stroke=\"#0072b2\"",
    "stroke=\"#d55e00\" stroke-dasharray=\"7 3\"",
    "stroke=\"#009e73\" stroke-dasharray=\"2 3\"",
    "stroke=\"#cc79a7\" stroke-dasharray=\"9 3 2 3\"",
};

struct axis {
    int least, most, step;
};

struct panel {
    const char *title;
    int left;
    struct axis demand, allocated;
};

static struct axis axis_over(double least, double most)
{
    static const int steps[] = {1, 2, 5, 10, 20, 50, 100, 200};
    size_t i = 0;
    while (i + 1 < COUNT_OF(steps) && (most - least) / steps[i] > TICKS_MAX)
        i++;
    struct axis axis = {(int)floor(least / steps[i]) * steps[i],
                        (int)ceil(most / steps[i]) * steps[i], steps[i]};
    axis.most += axis.most == axis.least ? axis.step : 0;
    return axis;
}

static double part_of(struct axis axis, double value)
{
    return (value - axis.least) / (axis.most - axis.least);
}

static double x_of(const struct panel *panel, double demand)
{
    return panel->left + PANEL_WIDTH * part_of(panel->demand, demand);
}

static double y_of(const struct panel *panel, double allocated)
{
    return MARGIN + PANEL_HEIGHT * (1 - part_of(panel->allocated, allocated));
}

static void draw_grid(const struct panel *panel, struct buf *out)
{
    const int bottom = MARGIN + PANEL_HEIGHT;
    for (int tick = panel->demand.least; tick <= panel->demand.most; tick += panel->demand.step)
        buf_printf(
            out, "<path d=\"M%.1f %dv%d\" stroke=\"#ddd\"/><text x=\"%.1f\" y=\"%d\">%d%%</text>\n",
            x_of(panel, tick), MARGIN, PANEL_HEIGHT, x_of(panel, tick), bottom + LABEL_GAP, tick);
    for (int tick = panel->allocated.least; tick <= panel->allocated.most;
         tick += panel->allocated.step)
        buf_printf(out,
                   "<path d=\"M%d %.1fh%d\" stroke=\"#ddd\"/>"
                   "<text x=\"%d\" y=\"%.1f\" dx=\"-6\" dy=\"4\" text-anchor=\"end\">%d%%</text>\n",
                   panel->left, y_of(panel, tick), PANEL_WIDTH, panel->left, y_of(panel, tick),
                   tick);
    int middle = panel->left + PANEL_WIDTH / 2;
    buf_printf(out, "<text x=\"%d\" y=\"%d\" font-weight=\"bold\">%s</text>\n", middle,
               MARGIN - LABEL_GAP, panel->title);
    buf_printf(out, "<text x=\"%d\" y=\"%d\">GPUs asked for</text>\n", middle,
               bottom + 2 * LABEL_GAP);
}

static void draw_curve(const struct panel *panel, const struct replay_report *report,
                       const char *stroke, struct buf *out)
{
    buf_printf(out, "<polyline fill=\"none\" stroke-width=\"2\" %s points=\"", stroke);
    for (int demand = panel->demand.least; demand <= DEMAND_PERCENT_MAX; demand++) {
        double allocated;
        if (replay_allocated_at(report, demand, &allocated) && allocated >= panel->allocated.least)
            buf_printf(out, "%.1f,%.1f ", x_of(panel, demand), y_of(panel, allocated));
    }
    buf_append_text(out, "\"/>\n");
}

static void draw_panel(const struct panel *panel, struct replay_reports reports, struct buf *out)
{
    draw_grid(panel, out);
    for (size_t i = 0; i < reports.count; i++)
        draw_curve(panel, &reports.items[i], strokes[i % COUNT_OF(strokes)], out);
}

static void draw_legend(struct replay_reports reports, struct buf *out)
{
    const int y = MARGIN + PANEL_HEIGHT + MARGIN;
    for (size_t i = 0; i < reports.count; i++) {
        size_t x = MARGIN + i * LEGEND_ITEM_WIDTH;
        buf_printf(out,
                   "<path d=\"M%zu %dh%d\" stroke-width=\"2\" %s/>"
                   "<text x=\"%zu\" y=\"%d\" dx=\"6\" dy=\"4\" text-anchor=\"start\">%s</text>\n",
                   x, y, LEGEND_STROKE, strokes[i % COUNT_OF(strokes)], x + LEGEND_STROKE, y,
                   reports.items[i].policy);
    }
}

static int highest_demand(const struct replay_report *report)
{
    int demand = DEMAND_PERCENT_MAX;
    while (demand && !report->curve[demand].arrivals)
        demand--;
    return demand;
}

void replay_plot(struct replay_reports reports, struct buf *out)
{
    double lowest_peak = WHOLE_PERCENT;
    double highest_peak = 0;
    for (const struct replay_report *each = reports.items; each < reports.items + reports.count;
         each++) {
        lowest_peak = fmin(lowest_peak, replay_percent(each, (double)each->peak_allocated));
        highest_peak = fmax(highest_peak, replay_percent(each, (double)each->peak_allocated));
    }
    int demand = highest_demand(&reports.items[0]);
    double from = fmin(lowest_peak * ENLARGED_PART, demand);
    const struct panel panels[] = {
        {"GPUs allocated", MARGIN, axis_over(0, demand), axis_over(0, highest_peak)},
        {"The top, enlarged", 2 * MARGIN + PANEL_WIDTH, axis_over(from, demand),
         axis_over(from, highest_peak)},
    };
    buf_printf(out,
               "<svg xmlns=\"http://www.w3.org/2000/svg\" viewBox=\"0 0 %d %d\" role=\"img\" "
               "font-family=\"sans-serif\" font-size=\"13\" text-anchor=\"middle\">\n"
               "<title>GPUs allocated against GPUs asked for, as parts of the cluster</title>\n"
               "<rect width=\"100%%\" height=\"100%%\" fill=\"#fff\"/>\n",
               3 * MARGIN + 2 * PANEL_WIDTH, 2 * MARGIN + PANEL_HEIGHT + LABEL_GAP);
    for (size_t i = 0; i < COUNT_OF(panels); i++)
        draw_panel(&panels[i], reports, out);
    draw_legend(reports, out);
    buf_append_text(out, "</svg>\n");
}
