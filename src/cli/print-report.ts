/** Prints `report` as JSON if `json` is true, and otherwise as the text that `formatText` returns. */
export function printReport<Report>(report: Report, json: boolean | undefined, formatText: (report: Report) => string) {
  console.log(json ? JSON.stringify(report, null, 2) : formatText(report));
}
