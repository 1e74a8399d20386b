/* The fused vector updates of the Krylov methods. d is a diagonal preconditioner, or ones, and the
 * Greek letters are the coefficients in struct krylov_state. */
#ifndef SPARGO_COMMON_KRYLOV_MAPS_H
#define SPARGO_COMMON_KRYLOV_MAPS_H

#include "common/maps.h"

/* p = d z + beta p */
#define OPERANDS_direction inout(p), in(z), in(d)

/* x += alpha p, and r -= alpha q. Sums: shadow . r and r . r */
#define OPERANDS_advance inout(x), inout(r), in(p), in(q), in(shadow)

/* r -= alpha q, where alpha comes from the state's p . A p. Sums: r . d r and r . r */
#define OPERANDS_cg_residual inout(r), in(q), in(d)

/* x += alpha p, and then p = d z + beta p */
#define OPERANDS_cg_direction inout(x), inout(p), in(z), in(d)

/* Sums: z . r, r . r and q . z */
#define OPERANDS_flexible_cg_dots in(r), in(z), in(q)

/* p = u + beta p, s = w + beta s, x += alpha p, and r -= alpha s */
#define OPERANDS_pipelined_cg_solution inout(x), inout(r), inout(p), inout(s), in(u), in(w)

/* q = m + beta q, z = n + beta z, u -= alpha q, and w -= alpha z. Sums: r . u, r . r and w . u */
#define OPERANDS_pipelined_cg_images inout(u), inout(w), inout(q), inout(z), in(m), in(n), in(r)

/* The Lanczos recurrence, where `next` arrives as the vector before v: next = t - alpha v - beta
 * next. Sum: next . d next */
#define OPERANDS_minres_lanczos inout(next), in(t), in(v), in(d)

/* The update of MINRES, where w arrives as the direction before last_w:
 *   w = (z - beta last_w - omega w) / pivot
 *   x += alpha w
 *   r = sine^2 r - (alpha / pivot) next
 *   z = d y / norm
 * Sum: r . r */
#define OPERANDS_minres_update                                                                     \
  inout(x), inout(r), inout(z), inout(w), in(last_w), in(next), in(y), in(d)

/* x += alpha p, r -= alpha q, and shadow_r -= conj(alpha) shadow_q. Sums: shadow_r . d r and r . r
 */
#define OPERANDS_bicg_residuals                                                                    \
  inout(x), inout(r), inout(shadow_r), in(p), in(q), in(shadow_q), in(d)

/* p = d z + beta p, and shadow_p = conj(d) shadow_z + conj(beta) shadow_p */
#define OPERANDS_bicg_directions inout(p), inout(shadow_p), in(z), in(shadow_z), in(d)

/* u = r + beta q, p = u + beta (q + beta p), and y = d p */
#define OPERANDS_cgs_direction out(u), inout(p), out(y), in(r), in(q), in(d)

/* q = u - alpha v, u += q, and y = d u */
#define OPERANDS_cgs_half_step inout(u), out(q), out(y), in(v), in(d)

/* p = r + beta (p - omega v), and y = d p */
#define OPERANDS_bicgstab_direction inout(p), out(y), in(r), in(v), in(d)

/* r -= alpha v, and z = d r */
#define OPERANDS_bicgstab_half_step inout(r), out(z), in(v), in(d)

/* x += alpha y + omega z, and r -= omega t. Sums: shadow . r and r . r */
#define OPERANDS_bicgstab_update inout(x), inout(r), in(y), in(z), in(t), in(shadow)

#define KRYLOV_MAPS(X)                                                                             \
  X(MAP, direction, 0, ADD)                                                                        \
  X(MAP, advance, 2, ADD)                                                                          \
  X(HOOKED_MAP, cg_residual, 2, ADD)                                                               \
  X(MAP, cg_direction, 0, ADD)                                                                     \
  X(MAP, flexible_cg_dots, 3, ADD)                                                                 \
  X(MAP, pipelined_cg_solution, 0, ADD)                                                            \
  X(MAP, pipelined_cg_images, 3, ADD)                                                              \
  X(MAP, minres_lanczos, 1, ADD)                                                                   \
  X(MAP, minres_update, 1, ADD)                                                                    \
  X(MAP, bicg_residuals, 2, ADD)                                                                   \
  X(MAP, bicg_directions, 0, ADD)                                                                  \
  X(MAP, cgs_direction, 0, ADD)                                                                    \
  X(MAP, cgs_half_step, 0, ADD)                                                                    \
  X(MAP, bicgstab_direction, 0, ADD)                                                               \
  X(MAP, bicgstab_half_step, 0, ADD)                                                               \
  X(MAP, bicgstab_update, 2, ADD)

#endif
