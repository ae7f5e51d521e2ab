// SPDX-License-Identifier: MIT
#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "instant.h"

#define DIGITS		"0123456789"
#define SECOND		((int64_t)NSEC_PER_SEC)
#define DAY_S		86400
/* 2000 and 2116. The range is narrow enough for a number to tell its own unit. */
#define FIRST_S		946684800LL
#define LAST_S		4607280000LL

static const char not_a_time[] = "is not a time; write 2026-03-01T12:00:00Z, or seconds since 1970";
static const char out_of_range[] = "is not in the years 1970 to 2115";

bool set_time_zone(const char *name)
{
	char *path = xasprintf("%s/%s", getenv("TZDIR") ?: "/usr/share/zoneinfo", name);
	char magic[5];
	/* The C library takes a name that it does not know for UTC. */
	bool known = !strcmp(name, "UTC") ||
		     (!read_text(path, magic, sizeof(magic)) && !strcmp(magic, "TZif"));

	free(path);
	setenv("TZ", name, 1);
	tzset();
	return known;
}

static bool skip(const char **text, const char *word)
{
	size_t len = strlen(word);

	if (strncasecmp(*text, word, len) != 0)
		return false;
	*text += len;
	return true;
}

static void skip_spaces(const char **text)
{
	/* Spreadsheets put no-break spaces, narrow or not, before AM and PM. */
	while (skip(text, " ") || skip(text, "\xc2\xa0") || skip(text, "\xe2\x80\xaf"))
		;
}

static bool take_number(const char **text, int min_digits, int max_digits, int *value)
{
	int digits = 0;

	for (*value = 0; digits < max_digits && isdigit((unsigned char)(*text)[digits]); digits++)
		*value = *value * 10 + (*text)[digits] - '0';
	*text += digits;
	return digits >= min_digits;
}

/* In billionths. */
static int64_t take_fraction(const char **text)
{
	int64_t value = 0, weight = SECOND;

	if ((**text != '.' && **text != ',') || !isdigit((unsigned char)(*text)[1]))
		return 0;
	for (++*text; isdigit((unsigned char)**text); ++*text) {
		weight /= 10;
		value += weight * (**text - '0');
	}
	return value;
}

static const char *parse_epoch(const char *text, int64_t *ns)
{
	char *end;
	int64_t whole = strtoll(text, &end, 10), fraction;

	text = end;
	fraction = take_fraction(&text);
	if (*text)
		return not_a_time;
	for (int64_t unit = SECOND; unit; unit /= 1000) {
		if (whole / (SECOND / unit) >= FIRST_S && whole / (SECOND / unit) < LAST_S) {
			*ns = whole * unit + fraction / (SECOND / unit);
			return NULL;
		}
	}
	return "is not seconds, ms, us or ns since 1970, of a time after 2000; "
	       "write 2026-03-01T12:00:00Z";
}

/* A spreadsheet shows 1772370123 as 1.77237E+09, and saves what it shows. */
static const char *parse_scientific(const char *text, int64_t *ns)
{
	const char *rest = text + 1;
	int64_t seconds = (*text - '0') * SECOND + take_fraction(&rest);
	size_t digits = rest - text - 1;
	int exponent;

	if (!skip(&rest, "E+") || !take_number(&rest, 1, 2, &exponent) || *rest || exponent < 9 ||
	    exponent > 18 || exponent % 3 || seconds >= LAST_S)
		return not_a_time;
	if (digits < 10)
		return "has been rounded by a spreadsheet; export the column as text";
	*ns = seconds * SECOND;
	return NULL;
}

/* Takes the marks out of 1,772,370,123, or of any number with three groups or more. */
static bool ungroup(const char *text, char *plain, size_t size)
{
	size_t first = strspn(text, DIGITS), len = first;
	const char *mark = text + first;
	size_t mark_len = strcspn(mark, DIGITS);

	if (!first || first > 3 || !mark_len || strlen(text) >= size)
		return false;
	memcpy(plain, text, first);
	for (text = mark; !strncmp(text, mark, mark_len) && strspn(text + mark_len, DIGITS) == 3;
	     text += mark_len + 3, len += 3)
		memcpy(plain + len, text + mark_len, 3);
	copy_string(plain + len, text, size - len);
	return len >= first + 9;
}

static bool take_named_date(const char **text, struct tm *tm)
{
	static const char *const formats[] = {
		"%a, %d %b %Y", "%d %b %Y", "%d-%b-%Y", "%b %d, %Y", "%b %d %Y", "%a, %b %d, %Y",
	};

	for (size_t i = 0; i < ARRAY_SIZE(formats); i++) {
		const char *end = strptime(*text, formats[i], tm);

		if (end && tm->tm_year > 0) {
			*text = end;
			return true;
		}
	}
	return false;
}

static const char *take_date(const char **text, const struct time_rules *rules, struct tm *tm)
{
	size_t digits = strspn(*text, DIGITS);
	const char mark[] = { (*text)[digits], '\0' };
	int first, second, third;
	bool day_first;

	if (digits == 8 && toupper((unsigned char)*mark) == 'T') {
		take_number(text, 4, 4, &first);
		take_number(text, 2, 2, &second);
		take_number(text, 2, 2, &third);
	} else if (!digits || !*mark || !strchr("-/.", *mark) ||
		   !isdigit((unsigned char)(*text)[digits + 1])) {
		return take_named_date(text, tm) ? NULL : not_a_time;
	} else if (!take_number(text, 1, 4, &first) || !skip(text, mark) ||
		   !take_number(text, 1, 2, &second) || !skip(text, mark) ||
		   !take_number(text, 1, digits > 2 ? 2 : 4, &third)) {
		return not_a_time;
	}

	if (digits > 2) {
		*tm = (struct tm){
			.tm_year = first - 1900, .tm_mon = second - 1, .tm_mday = third
		};
		return NULL;
	}
	if (third < 100)
		return "has a two-digit year; export the year in full";
	if (!rules->order && *mark != '.' && first <= 12 && second <= 12 && first != second)
		return "could have the day or the month first; give --date-order dmy or mdy";
	day_first = rules->order ? rules->order == ORDER_DMY : second <= 12;
	*tm = (struct tm){ .tm_year = third - 1900, .tm_mon = (day_first ? second : first) - 1,
			   .tm_mday = day_first ? first : second };
	return NULL;
}

static bool take_clock(const char **text, struct tm *tm, int64_t *fraction)
{
	bool basic = strspn(*text, DIGITS) == 6, pm;

	if (!take_number(text, 1, 2, &tm->tm_hour) || !(basic || skip(text, ":")) ||
	    !take_number(text, 2, 2, &tm->tm_min))
		return false;
	if (basic || skip(text, ":")) {
		if (!take_number(text, 2, 2, &tm->tm_sec))
			return false;
		*fraction = take_fraction(text);
	}
	skip_spaces(text);
	pm = skip(text, "PM");
	if (pm || skip(text, "AM")) {
		if (tm->tm_hour < 1 || tm->tm_hour > 12)
			return false;
		tm->tm_hour = tm->tm_hour % 12 + 12 * pm;
	}
	return tm->tm_hour < 24 && tm->tm_min < 60 && tm->tm_sec <= 60;
}

static const char *parse_offset(const char *text, int *seconds)
{
	int hours, minutes = 0, sign;

	*seconds = 0;
	if ((skip(&text, "Z") || skip(&text, "UTC") || skip(&text, "GMT")) && !*text)
		return NULL;
	if (isalpha((unsigned char)*text))
		return "has a zone's abbreviation, which can mean several; write its offset";
	sign = skip(&text, "+") ? 1 : skip(&text, "-") ? -1 : 0;
	if (!sign || !take_number(&text, 1, 2, &hours) ||
	    ((skip(&text, ":") || isdigit((unsigned char)*text)) &&
	     !take_number(&text, 2, 2, &minutes)) || hours > 14 || minutes > 59)
		return not_a_time;
	*seconds = sign * (hours * 3600 + minutes * 60);

	/* Go and Java add the zone's name, which says no more. */
	skip_spaces(&text);
	return *text && *text != '[' && !isupper((unsigned char)*text) ? not_a_time : NULL;
}

static int offset_at(time_t seconds)
{
	struct tm tm;

	return (int)localtime_r(&seconds, &tm)->tm_gmtoff;
}

/* Around a change of the clocks, each of the two offsets may or may not fit. */
static const char *local_offset(time_t clock, int *seconds)
{
	int before = offset_at(clock - DAY_S), after = offset_at(clock + DAY_S);
	bool before_fits, after_fits;

	*seconds = before;
	if (before == after)
		return NULL;
	before_fits = offset_at(clock - before) == before;
	after_fits = offset_at(clock - after) == after;
	if (before_fits && after_fits)
		return "happened twice, as the clocks went back; write its offset";
	*seconds = before_fits ? before : after;
	return before_fits || after_fits ? NULL : "was skipped as the clocks went forward";
}

static const char *parse_calendar(const char *text, const struct time_rules *rules, int64_t *ns)
{
	struct tm tm = {}, date;
	const char *fault = take_date(&text, rules, &tm);
	int64_t fraction = 0, seconds;
	int offset;

	if (fault)
		return fault;
	if (tm.tm_year < 70 || tm.tm_year > 215)
		return out_of_range;
	date = (struct tm){ .tm_year = tm.tm_year, .tm_mon = tm.tm_mon, .tm_mday = tm.tm_mday };
	seconds = timegm(&date);
	if (date.tm_mon != tm.tm_mon || date.tm_mday != tm.tm_mday)
		return "is not a day of the calendar";

	if (!*text && !rules->dates)
		return "has no time of day; export the full time";
	if (*text) {
		if (!skip(&text, "T"))
			skip(&text, ",");
		skip_spaces(&text);
		if (!take_clock(&text, &tm, &fraction))
			return not_a_time;
		seconds += tm.tm_hour * 3600 + tm.tm_min * 60 + tm.tm_sec;
		skip_spaces(&text);
	}

	if (!*text && !rules->local)
		return "has no offset from UTC; give --timezone, such as UTC or Europe/Berlin";
	fault = *text ? parse_offset(text, &offset) : local_offset(seconds, &offset);
	*ns = (seconds - offset) * SECOND + fraction;
	return fault ?: *ns < 0 ? out_of_range : NULL;
}

const char *parse_instant(const char *text, const struct time_rules *rules, int64_t *ns)
{
	size_t digits = strspn(text, DIGITS);
	char plain[48];

	if (digits == 1 && strcasestr(text, "E+"))
		return parse_scientific(text, ns);
	if (ungroup(text, plain, sizeof(plain)))
		return parse_epoch(plain, ns);
	if (digits > 4 && toupper((unsigned char)text[digits]) != 'T')
		return parse_epoch(text, ns);
	return parse_calendar(text, rules, ns);
}
