import { execFileSync } from "node:child_process";
import { expect, test } from "vitest";
import { encodeUtf8 } from "../../../module-api/index.ts";
import { compile } from "./compile.ts";
import { type Datum, formatNumber } from "./datum.ts";
import { parseExpression } from "./parser.ts";
import { parseTime, TimeFormatter } from "./times.ts";

const ROW: Record<string, Datum> = { n: 7, digits: "12", s: "Hello", "a-b": 1, none: null, big: "x".repeat(3 << 20) };

function evaluate(text: string): Datum {
  const expression = parseExpression(text, new Map([["p", "5"]]));
  return compile<typeof ROW>(expression, {
    property: (name) => (row) => row[name],
    matchedTerms: () => () => ["a", "b"],
    work: { spend() {} },
  })(ROW);
}

test.each<[string, Datum]>([
  ["1 + 2 * 3 - 4 / 8", 6.5],
  ["@n-1", 6],
  ["2 * 3 ^ 2", 18],
  ["2 ^ 3 ^ 2", 512],
  ["2 ^ -1 * 4", 2],
  ["-@n % 4", -3],
  ["7.9 % 2.9", 1],
  ["1 / 0", Number.NaN],
  ["-inf < 1e-3", 1],
  ["@digits + $p", 17],
  ["@digits > 9", 1],
  ["@digits > '9'", 0],
  ["@s == 1", 0],
  ["@s != 1", 1],
  ["1/0 == 1", 0],
  ["1 || 0 && 0", 1],
  ["!@n == 8 && 1", 1],
  ["@none == NULL && NULL < 0", 1],
  ["exists(@gone) && @gone > 1", 0],
  ["case(exists(@gone), @gone, 'no')", "no"],
  ["@a\\-b", 1],
  [String.raw`format('%s\'s "%s" 100%% %s', @s, 0.5, NULL)`, `Hello's "0.5" 100% (null)`],
  ["FLOOR(log2(exp(3))) + ceil(sqrt(2)) + abs(-1) + log(1)", 7],
  ["sqrt(@s)", Number.NaN],
  [encodeUtf8("upper('é')"), encodeUtf8("É")],
  ["lower(@n)", null],
  ["substr(@s, 1, 3)", "ell"],
  ["substr(@s, -3, -1)", "ll"],
  ["contains('aaa', 'aa') + contains('ab', '')", 5],
  ["startswith(@s, 'He') + strlen(@s)", 6],
  ["split(' a, b ,,c')", ["a", "b", "c"]],
  ["split('-a-;b|c', ';|', '-')", ["a", "b", "c"]],
  ["to_number(@digits)", 12],
  ["to_str(1/3)", "0.333333333333"],
  ["matched_terms(1)", ["a"]],
  ["timefmt(1517417144)", "2018-01-31T16:45:44Z"],
  ["timefmt(@s)", null],
  ["timefmt(1e300)", null],
  ["parsetime('31 jan 18 4:45 PM +01:00', '%d %B %y %I:%M %p %z')", 1517413500],
  ["parsetime('2018-13', '%Y-%m')", null],
  ["format('%s %s %s', minute(1517417144), hour(1517417144), day(1517417144))", "1517417100 1517414400 1517356800"],
  ["format('%s %s %s', month(1517417144), year(1517417144), monthofyear(1517417144))", "1514764800 2018 0"],
  ["format('%s %s %s', dayofyear(1517417144), dayofmonth(1517417144), dayofweek(1517417144))", "30 31 3"],
  ["day(-1)", null],
  ["geodistance('0,0', 0, 1)", 111226.3],
  ["geodistance(0, 0, '0,1') - geodistance(0, 0, 0, 1)", 0],
  ["geodistance(@s, '0,0')", Number.NaN],
  ["geodistance(1, 2, 3)", Number.NaN],
])("%s", (text, expected) => expect(evaluate(text)).toEqual(expected));

test.each([
  ["", "Syntax error at offset 0 near ''"],
  ["1 + * 2", "Syntax error at offset 4 near '*'"],
  ["(1 + 2", "offset 6 near '': Expected ')'"],
  ["@n = 1", "offset 3 near '='"],
  ["1 + 'abc", "offset 4 near ''abc': The string has no end"],
  ["1 + n", "offset 4 near 'n': Unknown symbol 'n'"],
  ["constructor(1)", "Unknown function name 'constructor'"],
  [" abs(1, 2)", "offset 1 near 'abs': Invalid number of arguments"],
  ["$q", "No such parameter"],
  ["@gone + 1", "consider using EXISTS if applicable for gone"],
  ["@s * 2", "Could not convert value to a number"],
  ["@s < 2", "Error converting string 'Hello' to number"],
  ["strlen(1)", "Invalid type for argument 0 in function 'strlen'"],
  ["format('%s')", "Not enough arguments for format"],
  ["format('%d', 1)", "Unknown format specifier"],
  ["format('%s%s', @big, @big)", "limited to 4194304 bytes"],
])("%s fails", (text, message) => expect(() => evaluate(text)).toThrow(message));

test("depth, length and lists are bounded", () => {
  expect(evaluate(`${"abs(".repeat(990)}1${")".repeat(990)}`)).toBe(1);
  for (const text of ["(".repeat(1e6), "!".repeat(1e6), "1+".repeat(1e6), "2^".repeat(1e6)]) {
    expect(() => evaluate(text)).toThrow("limited to a depth of 1000");
  }
  expect(() => evaluate(`format(''${",1".repeat(1e6)})`)).toThrow("limited to 20000 tokens");
  expect(() => evaluate(`split('${"a,".repeat(70_000)}')`)).toThrow("limited to 65536 elements");
});

test("numbers are printed as printf prints them", () => {
  const numbers = [0.1, -1 / 3, 1e-4, 1.5e-5, 1e-7, 123456789012.7, 999999999999.9, 1234567890123.5, 1e19, 1.25e300];
  const printed = execFileSync("printf", ["%.12g ", ...numbers.map(String)], { encoding: "utf8" });
  expect(numbers.map(formatNumber)).toEqual(printed.trim().split(" "));
  expect([-0, 2 ** 62, Number.NaN, -Infinity].map(formatNumber)).toEqual(["0", "4611686018427387904", "nan", "-inf"]);
});

const TIMES = Array.from({ length: 300 }, (_, i) => i * 15_778_463 - 86_400 * (i % 5));

test.runIf(process.platform === "linux")("times are printed as GNU date prints them", () => {
  const format = [..."aAbBcCdDeFgGhHIjklmMpPrRsSTuUVwWxXyYz%", "-d", "_m", "0e"].map((each) => `%${each}`).join("|");
  const input = TIMES.map((seconds) => `@${seconds}`).join("\n");
  const printed = execFileSync("date", ["-u", "-f", "-", `+${format}`], {
    input,
    env: { ...process.env, LC_ALL: "C" },
  });
  expect(TIMES.map((seconds) => new TimeFormatter(format).of(seconds) as string)).toEqual(
    `${printed}`.trim().split("\n"),
  );
});

test.each(["%FT%TZ", "%c", "%s", "%C%y %j %r", "%Y %U %a %T", "%Y %W %u %T %Z"])(
  "%s reads what it prints",
  (format) => {
    expect(TIMES.map((seconds) => parseTime(new TimeFormatter(format).of(seconds) as string, format))).toEqual(TIMES);
  },
);

test("a format without a time of day changes at midnight", () => {
  const formatter = new TimeFormatter("%F");
  expect([-1, 0, 86_399, 86_400, 5].map((seconds) => formatter.of(seconds)?.slice(8))).toEqual([
    "31",
    "01",
    "01",
    "02",
    "01",
  ]);
});
