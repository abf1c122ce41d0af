@import dev.hindsight.console.*
@param Frame frame
@param Chart chart
@param Query target
!{var activity = chart.activity();}
@if(activity.steps().isEmpty())
  @template.part.empty("No rows changed in this time", "Changes show here a moment after they commit.")
@else
  <div class="legend">
    <span><i class="insert"></i><b>${Words.number(chart.total(step -> step.inserts()))}</b> inserted</span>
    <span><i class="update"></i><b>${Words.number(chart.total(step -> step.updates()))}</b> updated</span>
    <span><i class="delete"></i><b>${Words.number(chart.total(step -> step.deletes()))}</b> deleted</span>
    <span class="dim push" id="reading">A bar is ${Words.period(activity.stepSeconds())}. Drag across bars, or click one, to list their transactions.</span>
  </div>
  <div id="chart" role="img" aria-label="Rows inserted, updated and deleted over time"
       data-start="${activity.start().getEpochSecond()}" data-step="${activity.stepSeconds()}" data-count="${activity.stepCount()}"
       data-steps="${chart.steps()}" data-zone="${frame.words().zone().getId()}" data-target="${target.toString()}"></div>
  <link rel="stylesheet" href="/assets/uPlot.min.css">
  <script src="/assets/uPlot.iife.min.js"></script>
  <script src="/assets/chart.js"></script>
@endif
