// Sums of products on public data, by Straus's method: all terms share one run of doublings.
#include "comb_build.h"
#include "mult.h"
#include "ristretto.h"

// Each point takes over 1 KB of the workspace, so a longer sum goes in several rounds.
#define POINTS_PER_ROUND 2

// A non-adjacent form of half a scalar, lowest digit first. Its digits are odd and at least five
// places apart, and the last is in place 253 at most.
typedef struct {
    struct {
        uint8_t place;
        int8_t value;
    } digits[51];
    int count;
} sparse_scalar;

typedef struct {
    ge_cached odd_multiples[POINTS_PER_ROUND][8];
    sparse_scalar scalars[POINTS_PER_ROUND + MULT_G_WINDOW]; // the points', then maybe G's
    comb_term generators[3];
    int point_count, scalar_count, generator_count;
} round_terms;

// The digits lie strictly between -2^(width - 1) and 2^(width - 1).
static R255_NOINLINE void recode_vartime(sparse_scalar *r, const uint8_t scalar[32],
                                         unsigned width) {
    union {
        sc k;
        uint8_t bytes[33];
    } half;
    limbs_load(half.k.limb, scalar);
    sc_half(&half.k, &half.k);
    half.bytes[32] = 0;
    r->count = 0;
    for (unsigned place = 0, carry = 0; place < 254;) {
        const uint8_t *at = &half.bytes[place / 8];
        unsigned window = ((unsigned)(at[0] | at[1] << 8) >> place % 8) + carry;
        if (window & 1) {
            window &= (1u << width) - 1;
            carry = window >> (width - 1);
            r->digits[r->count].place = (uint8_t)place;
            r->digits[r->count++].value = (int8_t)(window - (carry << width));
            place += width;
        } else {
            place++; // a carry into a set bit moves on with it
        }
    }
}

static R255_NOINLINE void fill_table(ge_cached table[8], ge *p) {
    ge_sum twice;
    ge step;
    ge_set_sum(&twice, &p->x, &p->z, &p->z, &p->y);
    ge_double(&twice, 1);
    ge_from_sum(&step, &twice);
    ge_cache(&table[7], &step); // overwritten only after its last use
    ge_progression(table, p, &table[7]);
}

// `p` is scratch.
static R255_NOINLINE bool take_point_vartime(round_terms *round, const r255_term *term, ge *p) {
    if (term->form != R255_ENCODED) { // a comb too begins with its point
        const ge *kept = (const ge *)term->point;
        ge_set_sum((ge_sum *)p, &kept->x, &kept->y, &kept->z, &kept->t); // which only copies
    } else if (!ristretto_decode(p, term->point)) {
        return false;
    }
    fill_table(round->odd_multiples[round->point_count++], p);
    recode_vartime(&round->scalars[round->scalar_count++], term->scalar, 5);
    return true;
}

static bool take_generator_vartime(round_terms *round, const r255_term *term) {
    if (round->generator_count == 3 || term->form == R255_DECODED) {
        return false;
    }
    comb_term *comb = &round->generators[round->generator_count];
    if (R255_COMBS && term->form == R255_COMB) {
        comb_recode_built(comb, term->point, term->scalar);
    } else {
        int which = 0;
        while (term->point[0] != r255_generators[which][0] ||
               !r255_equal(term->point, r255_generators[which], 32)) {
            if (++which == 3) {
                return false;
            }
        }
        comb_recode(comb,
                    which == 0   ? &r255_comb_g
                    : which == 1 ? &r255_comb_h
                                 : &r255_comb_j,
                    term->scalar);
    }
    if (sc_bit(&comb->digits, 252)) {
        return false; // it goes as any other point would
    }
    round->generator_count++;
    return true;
}

// Moves one term on G from its comb to its window.
static void prefer_window_vartime(round_terms *round) {
    for (int i = 0; MULT_G_WINDOW && round->point_count && i < round->generator_count; i++) {
        comb_term *comb = &round->generators[i];
        if (comb->table == &r255_comb_g) {
            sc_sub(&comb->digits, &comb->digits, &r255_sc_comb_offset);
            recode_vartime(&round->scalars[round->scalar_count++], (uint8_t *)&comb->digits, 7);
            comb->table = NULL;
            return;
        }
    }
}

static R255_NOINLINE void add_digit_vartime(ge_sum *r, const round_terms *round, int term,
                                            int value, bool is_first) {
    int index = (value < 0 ? -value : value) >> 1;
    ge p;
    if (MULT_G_WINDOW && term == round->point_count) {
        ge_from_sum(&p, r);
        ge_add_entry(r, &p, &p.z, &r255_odd_multiples_g[index], value < 0);
    } else if (is_first) {
        ge_uncache(r, &round->odd_multiples[term][index], value < 0);
    } else {
        ge_from_sum(&p, r);
        ge_add(r, &p, &round->odd_multiples[term][index], value < 0);
    }
}

// The highest place below `place` where some term has something to add; 0 if there is none.
static unsigned next_place(const round_terms *round, unsigned place) {
    unsigned next = 0;
    for (int i = 0; i < round->generator_count; i++) {
        const comb_table *table = round->generators[i].table;
        if (table && table->spacing > next) {
            next = (table->spacing < place ? table->spacing : place) - 1;
        }
    }
    for (int i = 0; i < round->scalar_count; i++) {
        const sparse_scalar *k = &round->scalars[i];
        if (k->count && k->digits[k->count - 1].place > next) {
            next = k->digits[k->count - 1].place;
        }
    }
    return next;
}

static void run_round_vartime(ge_sum *r, round_terms *round) {
    ge_set_neutral(r);
    bool is_first = true;
    for (unsigned place = next_place(round, 256);;) {
        for (int i = 0; i < round->scalar_count; i++) {
            sparse_scalar *k = &round->scalars[i];
            if (k->count && k->digits[k->count - 1].place == place) {
                add_digit_vartime(r, round, i, k->digits[--k->count].value, is_first);
                is_first = false;
            }
        }
        for (int i = 0; i < round->generator_count; i++) {
            const comb_table *table = round->generators[i].table;
            if (table && place < table->spacing) {
                comb_add_vartime(r, &round->generators[i], place);
                is_first = false;
            }
        }
        if (place == 0) {
            return;
        }
        unsigned next = next_place(round, place);
        ge_double(r, (int)(place - next));
        place = next;
    }
}

static R255_NOINLINE void accumulate(ge_sum *r, const ge_sum *more) {
    ge p;
    ge_cached addend;
    ge_from_sum(&p, more);
    ge_cache(&addend, &p);
    ge_from_sum(&p, r);
    ge_add(r, &p, &addend, false);
}

bool multi_mult_half_vartime(ge_sum *r, const r255_term *terms, size_t count,
                             r255_workspace *workspace) {
    _Static_assert(sizeof(round_terms) <= sizeof *workspace, "see r255.h");
    round_terms *round = (round_terms *)workspace;
    size_t done = 0;
    do {
        union {
            ge point; // while the terms are taken
            ge_sum part;
        } scratch;
        bool first = done == 0;
        round->point_count = round->scalar_count = round->generator_count = 0;
        for (; done < count; done++) {
            if (take_generator_vartime(round, &terms[done])) {
                continue;
            }
            if (round->point_count == POINTS_PER_ROUND) {
                break;
            }
            if (!take_point_vartime(round, &terms[done], &scratch.point)) {
                return false;
            }
        }
        prefer_window_vartime(round);
        run_round_vartime(first ? r : &scratch.part, round);
        if (!first) {
            accumulate(r, &scratch.part);
        }
    } while (done < count);
    return true;
}
