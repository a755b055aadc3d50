// Sums of products on public data, by Straus's method: all terms share one run of doublings.
#include "comb.h"
#include "mult.h"
#include "ristretto.h"

// Each point takes 1.25 KB of stack, so a longer sum goes in several rounds.
#define POINTS_PER_ROUND 2
#define DIGITS 254

typedef struct {
    ge_cached odd_multiples[8];
    int8_t digits[DIGITS];
} window_term;

typedef struct {
    window_term points[POINTS_PER_ROUND];
    comb_term generators[3];
    int point_count, generator_count;
} round_terms;

// The non-adjacent form of width 5 of half the scalar: odd digits from -15 to 15, five apart or
// more.
static R255_NOINLINE void recode_vartime(int8_t digits[DIGITS], const uint8_t scalar[32]) {
    sc k;
    limbs_load(k.limb, scalar);
    sc_half(&k, &k);
    // `window` has five bits of k from position i up, and the carry from the digits below.
    int32_t window = k.limb[0] & 31;
    for (unsigned i = 0; i < DIGITS; i++) {
        int32_t digit = window & 1 ? window - 2 * (window & 16) : 0;
        digits[i] = (int8_t)digit;
        window = ((window - digit) >> 1) + (i + 5 < 256 ? (int32_t)sc_bit(&k, i + 5) << 4 : 0);
    }
}

static R255_NOINLINE void fill_table(ge_cached table[8], ge *p) {
    ge_sum sum;
    ge twice;
    ge_cache(&table[7], p);
    ge_add(&sum, p, &table[7], false);
    ge_from_sum(&twice, &sum);
    ge_cache(&table[7], &twice); // overwritten only after its last use
    ge_progression(table, p, &table[7]);
}

static R255_NOINLINE bool take_point_vartime(window_term *w, const r255_term *term) {
    ge p;
    if (!ristretto_decode(&p, term->point)) {
        return false;
    }
    fill_table(w->odd_multiples, &p);
    recode_vartime(w->digits, term->scalar);
    return true;
}

static const comb_table *table_of(const uint8_t point[32]) {
    if (r255_equal(point, r255_generators[0], 32)) {
        return &r255_comb_g;
    }
    if (r255_equal(point, r255_generators[1], 32)) {
        return &r255_comb_h;
    }
    return r255_equal(point, r255_generators[2], 32) ? &r255_comb_j : NULL;
}

static R255_NOINLINE void add_multiple_vartime(ge_sum *r, const window_term *w, int digit) {
    ge p;
    ge_from_sum(&p, r);
    ge_add(r, &p, &w->odd_multiples[(digit < 0 ? -digit : digit) >> 1], digit < 0);
}

static void run_round_vartime(ge_sum *r, const round_terms *round) {
    ge_set_neutral(r);
    int owed = 0; // doublings put off so that they run together; none before the first addition
    bool started = false;
    for (unsigned i = DIGITS; i--; owed += started) {
        bool due = false;
        for (int k = 0; k < round->point_count; k++) {
            due |= round->points[k].digits[i] != 0;
        }
        for (int k = 0; k < round->generator_count; k++) {
            due |= i < round->generators[k].table->spacing;
        }
        if (owed && (due || i == 0)) {
            ge_double(r, owed);
            owed = 0;
        }
        if (!due) {
            continue;
        }
        started = true;
        for (int k = 0; k < round->point_count; k++) {
            if (round->points[k].digits[i]) {
                add_multiple_vartime(r, &round->points[k], round->points[k].digits[i]);
            }
        }
        for (int k = 0; k < round->generator_count; k++) {
            comb_add_vartime(r, &round->generators[k], i);
        }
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

bool multi_mult_half_vartime(ge_sum *r, const r255_term *terms, size_t count) {
    size_t done = 0;
    do {
        round_terms round;
        ge_sum part;
        bool first = done == 0;
        round.point_count = round.generator_count = 0;
        for (; done < count; done++) {
            const comb_table *table = table_of(terms[done].point);
            if (table && round.generator_count < 3) {
                comb_term *term = &round.generators[round.generator_count];
                comb_recode(term, table, terms[done].scalar);
                if (!sc_bit(&term->digits, 252)) { // else it goes as any other point would
                    round.generator_count++;
                    continue;
                }
            }
            if (round.point_count == POINTS_PER_ROUND) {
                break;
            }
            if (!take_point_vartime(&round.points[round.point_count++], &terms[done])) {
                return false;
            }
        }
        run_round_vartime(first ? r : &part, &round);
        if (!first) {
            accumulate(r, &part);
        }
    } while (done < count);
    return true;
}
