#include "comb.h"

#define ENTRY_WORDS 24

typedef struct {
    const uint32_t *comb;
    uint32_t entries, index;
    ct_mask negative;
} comb_digit;

void comb_recode(comb_term *term, const comb_table *table, const uint8_t scalar[32]) {
    term->table = table;
    limbs_load(term->digits.limb, scalar);
    sc_add(&term->digits, &term->digits, &r255_sc_comb_offset);
}

R255_INLINE comb_digit digit(const comb_term *term, unsigned comb, unsigned doublings) {
    unsigned teeth = R255_M33 ? 4 : term->table->teeth, spacing = term->table->spacing;
    unsigned entries = 1u << (teeth - 1), position = (comb + 1) * teeth * spacing + doublings;
    uint32_t bits = 0;
    R255_UNROLL_WARM
    for (unsigned tooth = teeth; tooth; tooth--) {
        position -= spacing;
        bits = 2 * bits + sc_bit(&term->digits, position);
    }
    ct_mask negative = ct_is_negative(bits - entries);
    const uint32_t *words = term->table->words + comb * entries * ENTRY_WORDS;
    return (comb_digit){words, entries, (bits ^ negative) & (entries - 1), negative};
}

R255_INLINE void select_entry(ge_affine *r, const comb_term *term, unsigned comb,
                              unsigned doublings) {
    comb_digit d = digit(term, comb, doublings);
#if R255_M33
    KERNEL_4(comb_select, r, d.comb, d.index, d.negative);
#else
#if R255_M0PLUS
    KERNEL_3(comb_scan, r, d.comb, d.index);
#elif R255_RV32 && !defined(R255_SMALL)
    KERNEL_4(comb_scan, r, d.comb, d.index, d.entries);
#else
    ct_lookup(r->words, d.comb, d.entries, ENTRY_WORDS, 1u << d.index);
#endif
    ct_swap_8(r->plus.limb, r->minus.limb, d.negative);
    // -t is ~t - 37 modulo 2^256 - 38. The generator checks that no entry borrows.
    R255_UNROLL_HOT
    for (int i = 0; i < 8; i++) {
        r->dxy.limb[i] ^= d.negative;
    }
    r->dxy.limb[0] -= 37 & d.negative;
#endif
}

void comb_mult(ge_sum *r, const comb_term *terms, int count) {
    ge_affine entry;
    ge p;
    ge_sum sum;
    unsigned doublings = 0;
    for (int i = 0; i < count; i++) {
        if (terms[i].table->spacing > doublings) {
            doublings = terms[i].table->spacing;
        }
    }

    unsigned taken = 0;
    while (doublings--) {
        for (const comb_term *term = terms; term != terms + count; term++) {
            const comb_table *table = term->table;
            for (unsigned comb = doublings < table->spacing ? table->combs : 0; comb--; taken++) {
                select_entry(&entry, term, comb, doublings);
                if (comb == table->combs - 1 && doublings == table->spacing - 1) {
                    ct_move(entry.words, table->overflow, ENTRY_WORDS,
                            ct_from_bit(sc_bit(&term->digits, 252)));
                }
                if (taken == 0) { // every table has two combs or more, so an addition comes next
                    fe_add_sub(&p.y, &p.x, &entry.plus, &entry.minus);
                    fe_copy(&p.z, &r255_fe_one);
                    fe_mul(&p.t, &p.x, &p.y);
                    continue;
                }
                if (taken > 1) {
                    ge_from_sum_inline(&p, &sum);
                }
                ge_add_entry_inline(&sum, &p, &p.z, &entry, false);
            }
        }
        if (doublings) {
            ge_double(&sum, 1);
        }
    }
    ge_set_sum(r, &sum.e, &sum.f, &sum.g, &sum.h);
}

// Returns whether the entry is to be subtracted.
R255_INLINE bool select_vartime(ge_affine *r, const comb_term *term, unsigned comb,
                                unsigned doublings) {
#if R255_M33
    // Its table holds polynomials, which only the scan reads.
    select_entry(r, term, comb, doublings);
    return false;
#else
    enum { STRIP = R255_M0PLUS ? 6 : ENTRY_WORDS };
    comb_digit d = digit(term, comb, doublings);
    const uint32_t *strip = d.comb + d.index * STRIP;
    for (int at = 0; at < ENTRY_WORDS; at += STRIP, strip += d.entries * STRIP) {
        R255_ROLLED
        for (int i = 0; i < STRIP; i++) {
            r->words[at + i] = strip[i];
        }
    }
    return d.negative;
#endif
}

void comb_add_vartime(ge_sum *r, const comb_term *term, unsigned doublings) {
    for (unsigned comb = doublings < term->table->spacing ? term->table->combs : 0; comb--;) {
        ge_affine entry;
        ge p;
        bool subtract = select_vartime(&entry, term, comb, doublings);
        ge_from_sum(&p, r);
        ge_add_entry(r, &p, &p.z, &entry, subtract);
    }
}
