/* A circular, intrusive, doubly linked list. A head is a link; a detached link points at itself. */
#ifndef SCHED_BASE_LIST_H
#define SCHED_BASE_LIST_H

#include <stdbool.h>
#include <stddef.h>

typedef struct list {
  struct list *next, *previous;
} list;

#define container_of(pointer, type, member)                                                        \
  ((type *)(void *)((char *)(pointer)-offsetof(type, member)))

/* The body may remove `item`, and no other. */
/* NOLINTBEGIN(bugprone-macro-parentheses): it declares `item` */
#define list_each(item, head)                                                                      \
  for (list *item = (head)->next, *item##_next = item->next; item != (head);                       \
       item = item##_next, item##_next = item->next)
/* NOLINTEND(bugprone-macro-parentheses) */

static inline void list_init(list *item) {
  item->next = item->previous = item;
}

/* Also true of a link that is in no list. */
static inline bool list_empty(const list *head) {
  return head->next == head;
}

static inline void list_insert_after(list *place, list *item) {
  item->previous = place;
  item->next = place->next;
  place->next->previous = item;
  place->next = item;
}

static inline void list_append(list *head, list *item) {
  list_insert_after(head->previous, item);
}

static inline void list_remove(list *item) {
  item->previous->next = item->next;
  item->next->previous = item->previous;
  list_init(item);
}

/* Detaches and returns the first item, or NULL. */
static inline list *list_shift(list *head) {
  list *first = head->next;
  if (first == head) return NULL;
  head->next = first->next;
  first->next->previous = head;
  list_init(first);
  return first;
}

/* Moves all of `from` to the end of `to`. */
static inline void list_splice(list *to, list *from) {
  if (list_empty(from)) return;
  from->next->previous = to->previous;
  to->previous->next = from->next;
  from->previous->next = to;
  to->previous = from->previous;
  list_init(from);
}

#endif
