/*
 * Volcano's two ways to share cards. Its vGPUs are asked for and recorded much as HAMi's are. In
 * the older way, as in gpushare's, a node's cards are equal and known by their indexes.
 */
#pragma once

#include "base/json.h"
#include "dialect/card_list.h"
#include "dialect/containers.h"
#include "dialect/vendor.h"
#include "model/node.h"

#define VGPU_RECORD_ANNOTATION "volcano.sh/vgpu-ids-new"
#define VGPU_PHASE_ANNOTATION "volcano.sh/bind-phase"
#define VGPU_PLUGIN_ANNOTATION "volcano.sh/devices-to-allocate"

struct card_requests vgpu_read_requests(struct decoder *decoder, const struct vendor *vendor,
                                        struct containers containers,
                                        const struct value *annotations, struct shape *shape);
void vgpu_read_turn(struct decoder *decoder, const struct value *annotations, struct pod *pod);
void vgpu_write_record(const struct pod *pod, int64_t unix_s, json_t *annotations);

/* Marks the cards of the older way that the node's annotation calls unhealthy. */
void gpu_index_mark_cards(struct decoder *decoder, const struct value *annotations,
                          struct card_list *list, const struct stock *stock);

/* The pod's one request, or none. */
struct card_requests gpu_index_read_requests(struct decoder *decoder, const struct vendor *vendor,
                                             struct containers containers, struct shape *shape);
void gpu_index_read_record(struct decoder *decoder, const struct value *annotations,
                           struct pod *pod);
void gpu_index_write_record(const struct pod *pod, int64_t unix_ns, json_t *annotations);
