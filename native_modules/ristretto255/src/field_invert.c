// Inversion by Bernstein and Yang's division steps ("safegcd"), started at delta = 1/2.
//
// From f = p and g = a, 590 steps bring g to 0 and f to ±1 for any 256-bit values (the bound that
// libsecp256k1's authors computed). This runs 600, a limb's worth at a time. Each batch is
// decided by the low limbs alone, as a matrix that is then applied to the whole numbers.
// Throughout, d a = 2^steps f and e a = 2^steps g modulo p, so the inverse is ±d / 2^600.
//
// d and e are never divided. They grow by a limb in each batch until they wrap around modulo p.
// f and g shrink at the end, because the steps that remain read only their low bits.
#include "field.h"

// A matrix row's magnitudes sum to at most 2^BITS, and a limb's is below 2^BITS + 2^21 for 30 bits
// or 2^BITS + 2^5 for 15. So a row times two limbs, plus a carry, fits in `sum`.
#if R255_WIDE
#define BITS 30
typedef int64_t sum;
#else
#define BITS 15
typedef int32_t sum;
#endif

#define BATCHES (600 / BITS)
#define LIMBS ((255 + BITS - 1) / BITS)
#define TOP_BITS (255 - BITS * (LIMBS - 1))
#define MASK ((1 << BITS) - 1)
#define WRAP (19 << (BITS - TOP_BITS)) // 2^(BITS * LIMBS) modulo p

// Rows (u, v) and (q, r).
typedef struct {
    int32_t u, v, q, r;
} matrix;

// Limb i of two numbers that change together. Only a top limb is ever far below zero.
typedef struct {
    int32_t x, y;
} pair;

// Fifteen steps on the low bits of f and g. zeta is -(delta + 1/2).
static R255_NOINLINE int32_t fifteen_steps(matrix *m, int32_t zeta, uint32_t f, uint32_t g) {
    // A row travels in one word, as u + 2^16 v. Entries lie in (-2^15, 2^15]: a row reaches the
    // full magnitude in one entry only by doubling (1, 0) or (0, 1).
    uint32_t uv = 1, qr = 1 << 16;
#if R255_M33 || defined(R255_SMALL)
    R255_UNROLL_HOT
#else
#pragma GCC unroll 3
#endif
    for (int i = 0; i < 15; i++) {
        ct_mask odd = ct_is_negative(g << 31);
        ct_mask swap = odd & (uint32_t)(zeta >> 31);
        uint32_t sign = ct_opaque(2 * swap - odd); // 0 for even g, -1 to swap, else 1
        g += sign * f;
        qr += sign * uv;
        f += g & swap;
        uv += qr & swap;
        zeta = (int32_t)((uint32_t)zeta ^ swap) - 1;
        g >>= 1;
        uv <<= 1;
    }
    uv += 0x7fff7fff;
    qr += 0x7fff7fff;
    m->u = (int32_t)(uv & 0xffff) - 0x7fff;
    m->v = (int32_t)(uv >> 16) - 0x7fff;
    m->q = (int32_t)(qr & 0xffff) - 0x7fff;
    m->r = (int32_t)(qr >> 16) - 0x7fff;
    return zeta;
}

R255_INLINE int32_t batch_of_steps(matrix *m, int32_t zeta, uint32_t f, uint32_t g) {
#if BITS == 15
    return fifteen_steps(m, zeta, f, g);
#else
    matrix a, b;
    zeta = fifteen_steps(&a, zeta, f, g);
    zeta = fifteen_steps(&b, zeta, ((uint32_t)a.u * f + (uint32_t)a.v * g) >> 15,
                         ((uint32_t)a.q * f + (uint32_t)a.r * g) >> 15);
    m->u = b.u * a.u + b.v * a.q;
    m->v = b.u * a.v + b.v * a.r;
    m->q = b.q * a.u + b.r * a.q;
    m->r = b.q * a.v + b.r * a.r;
    return zeta;
#endif
}

// Applies the matrix to `count` limbs, and puts what carries out of them in the next.
static void apply(pair *limbs, int count, const matrix *m) {
#if R255_M0PLUS || R255_M33
    KERNEL_3(apply_matrix, limbs, count, m);
#else
    const int32_t u = m->u, v = m->v, q = m->q, r = m->r;
    const pair *end = limbs + count;
    sum x = 0, y = 0;
    do {
        pair limb = *limbs;
        x += (sum)u * limb.x;
        x += (sum)v * limb.y;
        y += (sum)q * limb.x;
        y += (sum)r * limb.y;
        *limbs++ = (pair){(int32_t)x & MASK, (int32_t)y & MASK};
        x >>= BITS;
        y >>= BITS;
    } while (limbs != end);
    *limbs = (pair){(int32_t)x, (int32_t)y};
#endif
}

// Adds the limb above the top one in at the bottom.
R255_INLINE void wrap(int32_t *first, int32_t *second, int32_t above) {
    sum low = *first + (sum)above * WRAP;
    *first = (int32_t)low & MASK;
    *second += (int32_t)(low >> BITS);
}

// f = p and g = a, which must be below p.
R255_INLINE void unpack(pair fg[LIMBS], const fe *a) {
    for (unsigned i = 0; i < LIMBS; i++) {
        unsigned word = BITS * i / 32, shift = BITS * i % 32;
        uint32_t above = word < 7 ? a->limb[word + 1] << 1 << (31 - shift) : 0;
        fg[i] = (pair){MASK, (int32_t)((a->limb[word] >> shift | above) & MASK)};
    }
    fg[0].x -= 18;
    fg[LIMBS - 1].x = (1 << TOP_BITS) - 1;
}

// r = d, as `apply` left it.
R255_INLINE void pack(fe *r, const pair de[LIMBS + 1]) {
    // What lies above bit 254 may be negative. Extending its sign adds 2^256, which is 38.
    sum excess = (sum)de[LIMBS].x * WRAP + 19 * (de[LIMBS - 1].x >> TOP_BITS);
    ct_mask negative = ct_is_negative((uint32_t)(excess >> 16 >> 15));
    excess -= (sum)(38 & negative);
    fe small;
    for (int i = 0; i < 8; i++) {
        r->limb[i] = 0;
        small.limb[i] = negative;
    }
    small.limb[0] = (uint32_t)excess;
    small.limb[1] = (uint32_t)(excess >> 16 >> 16);
    for (unsigned i = 0; i < LIMBS; i++) {
        unsigned word = BITS * i / 32, shift = BITS * i % 32;
        r->limb[word] |= (uint32_t)de[i].x << shift;
        if (word < 7) {
            r->limb[word + 1] |= (uint32_t)de[i].x >> 1 >> (31 - shift);
        }
    }
    r->limb[7] &= 0x7fffffff;
    fe_add(r, r, &small);
}

void fe_invert(fe *r, const fe *a) {
    // Each batch clears the low limb of f and g, so dividing them is moving on by one limb.
    pair storage[LIMBS + BATCHES], *fg = storage, de[LIMBS + 1];
    fe_reduce(r, a);
    unpack(fg, r);
    de[0] = (pair){0, 1};

    int32_t zeta = -1;
    for (int batch = 0; batch < BATCHES; batch++, fg++) {
        matrix m;
        zeta = batch_of_steps(&m, zeta, (uint32_t)fg->x, (uint32_t)fg->y);
        int needed = BATCHES - batch + 1; // a limb for each batch left, and one for f's sign
        apply(fg, needed < LIMBS ? needed : LIMBS, &m);
        if (batch >= LIMBS) {
            wrap(&de[0].x, &de[1].x, de[LIMBS].x);
            wrap(&de[0].y, &de[1].y, de[LIMBS].y);
        }
        apply(de, batch < LIMBS ? batch + 1 : LIMBS, &m);
    }

    pack(r, de);
    fe_mul(r, r, &r255_fe_divstep_scale);
    fe_negate_if(r, ct_is_negative((uint32_t)fg->x << 30));
}
