<?xml version="1.0" encoding="UTF-8"?>
<!-- IPC, branch misses and the L2 hit rate. The last two events need no hardware counters. -->
<ps_hwpc_eventlist class="PAPI" domain="all">
  <ps_hwpc_event type="preset" name="PAPI_TOT_CYC"/>
  <ps_hwpc_event type="preset" name="PAPI_TOT_INS"/>
  <ps_hwpc_event type="preset" name="PAPI_BR_CN"/>
  <ps_hwpc_event type="preset" name="PAPI_BR_MSP"/>
  <ps_hwpc_event type="preset" name="PAPI_L2_TCA"/>
  <ps_hwpc_event type="preset" name="PAPI_L2_TCM"/>
  <ps_hwpc_event type="native" name="page-faults"/>
  <ps_hwpc_event type="native" name="context-switches"/>
</ps_hwpc_eventlist>
