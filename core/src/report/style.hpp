#pragma once

#include <string_view>

namespace matchstick::detail::html {

/// Blue and orange stay apart for colour-blind readers.
inline constexpr std::string_view style_sheet = R"css(
:root { color-scheme: light dark; --page: #f5f4f1; --card: #fff; --ink: #1d2129; --soft: #666d78;
  --rule: #e7e6e2; --blue: #2a6fc9; --orange: #e0621b; --hit: 42 111 201; --miss: 224 98 27 }
@media screen and (prefers-color-scheme: dark) {
  :root { --page: #131519; --card: #1d2026; --ink: #e8e9ec; --soft: #9aa1ad; --rule: #30343c;
    --blue: #6ba5f2; --orange: #f58d4e }
}
* { box-sizing: border-box; print-color-adjust: exact }
body { max-width: 1104px; margin: 0 auto; padding: 28px 24px 40px; background: var(--page);
  color: var(--ink); font: 14px/1.45 system-ui, "Segoe UI", Roboto, Helvetica, Arial, sans-serif }
h1 { margin: 2px 0; font-size: 28px; line-height: 1.25; overflow-wrap: anywhere }
h2, summary { margin: 0 0 8px; font-size: 16px; font-weight: 600 }
p { margin: 8px 0 0; color: var(--soft); font-size: 12.5px }
p:empty { display: none }
header p { margin: 0; font-size: 15px }
header small { color: var(--orange); font-weight: 600; letter-spacing: .08em }
section, details, .tiles div { min-width: 0; padding: 16px 20px; border: 1px solid var(--rule);
  border-radius: 10px; background: var(--card); break-inside: avoid }
main, .tiles { display: flex; flex-wrap: wrap; gap: 16px }
main > * { flex: 1 1 400px; min-width: 0 }
.wide, details { flex: 1 1 100% }
.pair { display: flex; flex-wrap: wrap; gap: 12px 40px; align-items: start }
.pair > * { flex: 1 1 380px; min-width: 0 }
.pair > div { flex-basis: auto }
.pair > svg, section > svg { max-width: 540px; margin: auto }
.tiles { margin: 20px 0 16px }
.tiles div { flex: 1 1 150px; padding: 12px 20px; color: var(--soft); font-size: 12.5px }
.tiles b { display: block; color: var(--ink); font-size: 26px; line-height: 1.3 }
summary { margin: 0; cursor: pointer }
pre { overflow: auto; font-size: 12px }

.scroll { overflow-x: auto }
table { width: 100%; border-collapse: collapse; font-variant-numeric: tabular-nums }
th, td { padding: 5px 0 5px 12px; text-align: right; white-space: nowrap }
th { color: var(--soft); font-size: 12.5px; font-weight: 400 }
td { border-top: 1px solid var(--rule) }
tr > :first-child, .pairs tr > :nth-child(2) { text-align: left }
tr > :first-child { padding-left: 0 }
table bdi { display: inline-block; max-width: 170px; overflow: hidden; text-overflow: ellipsis;
  vertical-align: bottom }
.ranked td bdi { max-width: 400px; white-space: normal; overflow-wrap: break-word }
.ranked th bdi { max-width: none }
.ranked tr:nth-child(2) { font-weight: 600 }
.bars td { padding-block: 3px; border: 0; font-size: 13px }
.bars td:nth-child(2) { width: 100% }
.bars svg { height: 14px; fill: var(--blue) }
.bars .below { fill: var(--orange) }
.matrix { width: auto; margin: auto; border-collapse: separate; border-spacing: 2px }
.matrix tr > * { padding: 0; border: 0; text-align: center; font-size: 13px }
.matrix tr > :first-child { padding-right: 8px; text-align: right; color: var(--soft) }
.matrix th { vertical-align: bottom }
.matrix td bdi { max-width: 120px }
.matrix i { display: block; min-width: var(--cell); padding: 0 2px; line-height: var(--cell);
  border-radius: 3px; background: var(--page); font-style: normal }
.matrix .dark { color: #fff }
.matrix.turn th bdi { max-height: 110px; margin-bottom: 4px; writing-mode: vertical-rl;
  text-orientation: sideways; rotate: 180deg }
.matrix.many i { font-size: 11px; line-height: 23px }

svg { display: block; width: 100%; overflow: visible }
text { fill: var(--soft); font-size: 12px; text-anchor: middle }
.small { font-size: 11px }
.end { text-anchor: end }
.title { fill: var(--ink) }
.turned { transform: rotate(-90deg) }
path, polyline { fill: none; stroke: currentColor; stroke-width: 2; stroke-linejoin: round }
.grid { color: var(--rule); stroke-width: 1 }
.axis, .guide { color: var(--soft); stroke-width: 1 }
.guide { stroke-dasharray: 4 3 }
.blue { color: var(--blue) }
.orange { color: var(--orange) }
.area { fill: currentColor; stroke: none; opacity: .14 }
.dots, .layer { fill: currentColor }
.pale { opacity: .35 }
.faint { fill-opacity: .4 }
.key { margin-right: 12px; color: var(--soft); font-size: 12.5px; white-space: nowrap }
.key svg { display: inline; width: 18px; margin-right: 6px }
)css";

}  // namespace matchstick::detail::html
