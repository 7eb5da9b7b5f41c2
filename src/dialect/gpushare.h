/*
 * gpushare's dialect. A pod takes some memory of one card, in whichever unit the node's plugin
 * counts. A node's cards are equal, and known by their indexes.
 */
#pragma once

#include "base/json.h"
#include "dialect/card_list.h"
#include "dialect/containers.h"
#include "model/node.h"

#define BAN_NAMESPACE "kube-system"
#define GPUSHARE_COUNT_RESOURCE "aliyun.com/gpu-count"
#define GPUSHARE_SERVED_ANNOTATION "ALIYUN_COM_GPU_MEM_ASSIGNED"

const struct family *gpushare_family(const struct dialect *dialect);

/* As hami_read_inventory(), from the node's capacity. Volcano's older cards are read so too. */
void gpushare_read_cards(struct decoder *decoder, const struct value *capacity,
                         struct card_list *list, struct stock *stock);

/* The same from the list of allot's agent, in which cards may differ in size and health. */
void gpushare_read_listed_cards(struct decoder *decoder, const struct value *annotations,
                                struct card_list *list, struct stock *stock);

/* The pod's one request, or none. */
struct card_requests gpushare_read_requests(struct decoder *decoder, const struct vendor *vendor,
                                            struct containers containers);

void gpushare_read_record(struct decoder *decoder, const struct value *annotations,
                          struct pod *pod);

/* Adds a reserved pod's record. The plugin serves pods of equal size in the order of `unix_ns`. */
void gpushare_write_record(const struct pod *pod, int64_t unix_ns, json_t *annotations);

/* Reads a ConfigMap. Most are no ban, and then the result names no node. */
struct object *gpushare_ban_decode(struct decoder *decoder, const struct value *root);
